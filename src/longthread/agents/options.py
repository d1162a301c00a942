"""Finding the few options that concern us among an agent's own arguments."""

from collections.abc import Sequence


def take_option(arguments: Sequence[str], *names: str) -> tuple[list[str], list[str]]:
    """Split `arguments` into the values of one option and everything else.

    Reads `--name VALUE`, `--name=VALUE` and `-n VALUE`. Whatever follows `--` is left alone.
    """
    values: list[str] = []
    others: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if argument == "--":
            others += [argument, *remaining]
        elif name not in names:
            others.append(argument)
        elif equals:
            values.append(value)
        elif (following := next(remaining, None)) is not None:
            values.append(following)
        else:
            others.append(argument)  # The agent reports the missing value.
    return values, others
