"""Write the pages of the manual that are made from the code. Run it with `make docs`."""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from longthread.cli import main
from longthread.config.schema import config_schema

DOCS = Path(__file__).parent.parent / "docs"
Schema = dict[str, Any]

_NOTICE = "<!-- Written by `make docs`. Edit the code, not this page. -->"
_COMMANDS_INTRO = """\
What holds for every command, and the fields of their JSON, are in the [Reference](reference.md)."""
_KEYS_NOTICE = "<!-- `make docs` writes the rest of this page from the code. -->"
_TYPES = {"string": "text", "boolean": "true or false", "integer": "whole number", "number": "number"}


def pages() -> dict[Path, str]:
    introduction = (DOCS / "configuration.md").read_text(encoding="utf-8").partition(_KEYS_NOTICE)[0].rstrip()
    parts = {
        "commands.md": ["# Commands", _NOTICE, _COMMANDS_INTRO, *_commands_page()],
        "configuration.md": [introduction, _KEYS_NOTICE, *_keys_page()],
    }
    return {DOCS / name: "\n\n".join(filter(None, blocks)) + "\n" for name, blocks in parts.items()}


def _commands_page() -> Iterator[str]:
    commands = list(_subcommands(click.Context(main, info_name="longthread")))
    index = [(f"[`{each.info_name}`](#{each.info_name})", each.command.get_short_help_str(200)) for each in commands]
    yield _table(("Command", "Does"), index)
    for context in commands:
        yield from _command(context, "##")


def _subcommands(parent: click.Context) -> Iterator[click.Context]:
    if isinstance(group := parent.command, click.Group):
        for name in group.list_commands(parent):
            if (command := group.get_command(parent, name)) and not command.hidden:
                yield click.Context(command, parent, name)


def _command(context: click.Context, heading: str) -> Iterator[str]:
    command = context.command
    yield f"{heading} {context.command_path.removeprefix('longthread ')}"
    yield f"```\n{' '.join([context.command_path, *command.collect_usage_pieces(context)])}\n```"
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        is_verbatim = paragraph.startswith("\b")  # click's mark for lines that must not be wrapped
        yield "```" + paragraph[1:] + "\n```" if is_verbatim else _plain(paragraph)
    options = (each.get_help_record(context) for each in command.params if isinstance(each, click.Option))
    yield _table(("Option", "Meaning"), [(f"`{names}`", meaning) for names, meaning in filter(None, options)])
    for child in _subcommands(context):
        yield from _command(child, "###")


def _keys_page() -> Iterator[str]:
    schema = config_schema()
    yield from _section("", schema, schema["$defs"], {})


def _section(name: str, table: Schema, definitions: Schema, above: Schema) -> Iterator[str]:
    """`above` holds the keys of the table that this one stands in. One that is just as there is only named."""
    rows, repeated, children = [], [], {}
    for key, value in table["properties"].items():
        path = f"{name}.{key}".lstrip(".")
        if named := value.get("additionalProperties"):
            children[f"{path}.NAME"] = _resolved(named, definitions) | {"description": value.get("description", "")}
        elif "$ref" in value:
            children[path] = _resolved(value, definitions)
        elif above.get(key) == value:
            repeated.append(f"`{key}`")
        else:
            default = f"`{json.dumps(value['default'])}`" if "default" in value else ""
            default = "required" if key in table.get("required", ()) else default
            rows.append((f"`{key}`", _kind(value, definitions), default, value.get("description", "")))
    yield f"## `[{name}]`" if name else "## Top level"
    yield _plain(table.get("description", "")) if name else ""
    yield f"It takes {', '.join(repeated)} as `[{name.partition('.')[0]}]` does." if repeated else ""
    yield _table(("Key", "Value", "Default", "Meaning"), rows)
    for path, child in children.items():
        yield from _section(path, child, definitions, table["properties"] if name else {})


def _resolved(value: Schema, definitions: Schema) -> Schema:
    return definitions[value["$ref"].rpartition("/")[2]] | value


def _kind(value: Schema, definitions: Schema) -> str:
    if "$ref" in value:
        return "a table of " + ", ".join(f"`{key}`" for key in _resolved(value, definitions)["properties"])
    if "enum" in value:
        return ", ".join(f"`{choice}`" for choice in value["enum"])
    if "anyOf" in value:
        return " or ".join(_kind(each, definitions) for each in value["anyOf"])
    if value["type"] == "array":
        return f"list; each is {_kind(value['items'], definitions)}"
    bounds = {
        "minimum": "from {}",
        "exclusiveMinimum": "over {}",
        "maximum": "up to {}",
        "maxLength": "up to {} characters",
    }
    limits = [words.format(f"{value[key]:,.15g}") for key, words in bounds.items() if key in value]
    return " ".join([_TYPES[value["type"]], *limits])


def _table(heads: tuple[str, ...], rows: list[Any]) -> str:
    lines = [" | ".join(_plain(" ".join(cell.split())).replace("|", "\\|") for cell in row) for row in [heads, *rows]]
    head, *body = (f"| {line} |" for line in lines)
    return "\n".join([head, "|---" * len(heads) + "|", *body]) if rows else ""


def _plain(text: str) -> str:
    """Outside backticks, help is not Markdown."""
    return re.sub(r"`[^`]*`|[<*]", lambda found: found[0] if len(found[0]) > 1 else f"\\{found[0]}", text)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
