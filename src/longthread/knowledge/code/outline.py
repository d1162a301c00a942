"""Definitions in a file for which we have no grammar: keywords, keys and sections, each with its indented block."""

import re
from collections.abc import Iterator

_KEYWORDS = "def|defp|defmodule|fun|func|fn|function|sub|class|struct|enum|interface|trait|object|message|table|type"
_OPENING = re.compile(
    rf"""(?:[a-z]+\ ){{0,4}}?(?:{_KEYWORDS})\ (?:if\ not\ exists\ )?(\w+)
       | (?:(?:export|const|val|var|let|local|readonly|static|public|private|env|arg)\ ){{0,4}}
         ["'$]?([a-z_][\w.-]*)["']?\ *(?:[:?+]?=|:|\(\)\ *\{{)""",
    re.IGNORECASE | re.VERBOSE,
)
_SECTION = re.compile(r"\[\[?([\w.-]+)\]\]?\s*$")
_CLOSING = re.compile(r"[)\]{}]|end\b")


def outline(text: str) -> Iterator[tuple[str, str]]:
    lines = text.split("\n")
    section: list[str] = []
    parents: list[tuple[int, str]] = []  # the line at which each ends, and its name
    for number, line in enumerate(lines):
        if heading := _SECTION.match(line):
            section = [heading[1]]
        elif opening := _OPENING.match(line.lstrip()[:200]):
            end = _block_end(lines, number)
            parents = [*(parent for parent in parents if parent[0] > number), (end, opening[1] or opening[2])]
            block = "\n".join(lines[number:end]).rstrip().removesuffix(",")
            yield ".".join([*section, *(name for _, name in parents)]), block


def _block_end(lines: list[str], start: int) -> int:
    depth = _indent(lines[start])
    for number in range(start + 1, len(lines)):
        line = lines[number].strip()
        if not line or (indent := _indent(lines[number])) > depth:
            continue
        if indent < depth or not (_CLOSING.match(line) or line.startswith("- ")):  # YAML need not indent a list
            return number
    return len(lines)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
