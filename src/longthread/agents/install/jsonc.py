"""Editing JSON, with or without comments, so that every other character stays where it is."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

Keys = Sequence[str | int]

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_GAP = rf"(?:\s|{_COMMENT})*+"
_NOT_JSON = re.compile(rf"({_STRING})|{_COMMENT}|,(?={_GAP}[\]}}])")
_TOKEN = re.compile(rf"{_GAP}({_STRING}|[\[\]{{}}:,]|[^\s\[\]{{}}:,/]+|\Z)")
_COMMA = re.compile(rf"{_GAP},")
_REST_OF_LINE = re.compile(rf"(?:[ \t]*(?:{_COMMENT}))*")
_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)


@dataclass
class _Node:
    start: int  # of its key, if it has one
    value_start: int
    end: int
    members: dict[str | int, "_Node"] = field(default_factory=dict)


def loads(text: str) -> Any:
    plain = _NOT_JSON.sub(_blanked, text)
    return json.loads(plain) if plain.strip() else {}


def _blanked(found: re.Match[str]) -> str:
    """Blanks keep the positions in an error true. A comment that never ends stays, and so is an error."""
    is_unclosed = found[0].startswith("/*") and not found[0].endswith("*/", 2)
    return found[0] if found[1] or is_unclosed else re.sub(r".", " ", found[0])


def put(text: str, keys: Keys, value: object) -> str:
    """All keys but the last must exist. An index just past the end of a list appends."""
    if re.fullmatch(_GAP, text):
        text += "\n{}\n" if text.strip() else "{}\n"
    parent = _find(text, keys[:-1])
    if old := parent.members.get(keys[-1]):
        return text[: old.value_start] + json.dumps(value, ensure_ascii=False) + text[old.end :]
    label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
    unit = found[0] if (found := _INDENT.search(text)) else "  "
    lines = label + json.dumps(value, indent=unit, ensure_ascii=False)
    if not parent.members:
        outer, inside = _indent_at(text, parent.value_start), text[parent.value_start + 1 : parent.end - 1]
        member = f"\n{lines}".replace("\n", f"\n{outer}{unit}")
        return f"{text[: parent.value_start + 1]}{inside.rstrip()}{member}\n{outer}{text[parent.end - 1 :]}"
    last = max(parent.members.values(), key=lambda node: node.end)
    comma = _COMMA.match(text, last.end)
    end = comma.end() if comma else last.end
    if "\n" in text[parent.value_start : parent.end]:
        member = f"\n{lines}".replace("\n", f"\n{_indent_at(text, last.start)}")
        at = rest.end() if (rest := _REST_OF_LINE.match(text, end)) else end
    else:
        member, at = f" {label}{json.dumps(value, ensure_ascii=False)}", end
    before, after = ("", ",") if comma else (",", "")
    return text[:end] + before + text[end:at] + member + after + text[at:]


def remove(text: str, keys: Keys) -> str:
    members = _find(text, keys[:-1]).members
    node = members.pop(keys[-1])
    head, tail = text[: node.start].rstrip(" \t"), text[node.end :]
    if comma := _COMMA.match(tail):
        tail = tail[: comma.end() - 1] + tail[comma.end() :]
    elif members and (comma := _COMMA.match(text, max(other.end for other in members.values()))):
        head = head[: comma.end() - 1] + head[comma.end() :]
    return (head.removesuffix("\n") if tail.startswith("\n") else head) + tail


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _find(text: str, keys: Keys) -> _Node:
    tokens = _TOKEN.finditer(text)
    node = _parse(next(tokens), tokens)
    for key in keys:
        node = node.members[key]
    return node


def _parse(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Node:
    """The text has passed `loads`."""
    node = _Node(first.start(1), first.start(1), first.end())
    if first[1] not in ("{", "["):
        return node
    while (token := next(tokens))[1] not in ("}", "]"):
        if token[1] == ",":
            continue
        if first[1] == "[":
            node.members[len(node.members)] = _parse(token, tokens)
        else:
            next(tokens)  # the colon
            member = node.members[json.loads(token[1])] = _parse(next(tokens), tokens)
            member.start = token.start(1)
    node.end = token.end()
    return node
