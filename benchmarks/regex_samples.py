"""Texts made from a regular expression, by walking the tree into which Python parses it."""

import random
import re
import string
from collections.abc import Iterator
from functools import cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

_ALPHABET = string.ascii_letters + string.digits + string.punctuation + " \t\n\r"
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")

Tree = Any


def parse(pattern: str, flags: int = 0) -> Tree:
    return _parser.parse(pattern, flags)


def sample(tree: Tree, chance: random.Random, extra: int = 0) -> str:
    """A text that is likely to match; assertions are ignored. A repeat goes up to `extra` beyond its least."""
    pieces = []
    for operation, value in tree:
        if (name := str(operation)) == "LITERAL":
            pieces.append(chr(value))
        elif name in ("IN", "ANY", "NOT_LITERAL"):
            pieces.append(chance.choice(_members(_Node(operation, value))))
        elif name in _REPEATS:
            least, most, body = value
            pieces += [sample(body, chance, extra) for _ in range(chance.randint(least, min(most, least + extra)))]
        elif name != "ASSERT" and (inner := _children(name, value)):
            pieces.append(sample(chance.choice(inner), chance, extra))
    return "".join(pieces)


def pumps(tree: Tree, chance: random.Random, before: str = "") -> Iterator[tuple[str, str]]:
    """For each repeat: a text that leads up to it, and one that goes round it."""
    for node in tree:
        name, value = str(node[0]), node[1]
        if name in _REPEATS and value[1] > 1:
            rounds = {sample(value[2], chance, 1) for _ in range(3)} | {" ", "\n", "a", "0"}
            yield from ((before, each) for each in sorted(rounds) if each)
        for inner in [value[2]] if name in _REPEATS else _children(name, value):
            yield from pumps(inner, chance, before)
        before += sample([node], chance)


def _children(name: str, value: Any) -> list[Tree]:
    if name == "BRANCH":
        return list(value[1])
    return [value] if name == "ATOMIC_GROUP" else [value[-1]] if name in ("SUBPATTERN", "ASSERT") else []


class _Node(tuple[Any, Any]):
    """Hashable, although a class of characters is a list."""

    __slots__ = ()

    def __new__(cls, operation: Any, value: Any) -> "_Node":
        return super().__new__(cls, (operation, tuple(value) if isinstance(value, list) else value))


@cache
def _members(node: _Node) -> str:
    one = _parser.SubPattern(_parser.State(), [(node[0], list(node[1]) if isinstance(node[1], tuple) else node[1])])
    return "".join(filter(_compiler.compile(one, re.ASCII).fullmatch, _ALPHABET)) or "a"
