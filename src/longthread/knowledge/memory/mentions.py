"""The paths and identifiers that a sentence names."""

import re

from longthread.knowledge.search.terms import apart

_QUOTED = re.compile(r"`([^`]+)`")
_PATH = re.compile(r"[\w@+~./\\-]+")
_NAME = re.compile(r"(?<![\w/$-])[^\W\d][\w$]*(?:(?:\.|::|#|-)[^\W\d][\w$]*)*")
_LOOKS_LIKE_CODE = re.compile(r"_|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w[.:#]+\w")
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# In backticks these are far more often a branch, a command or a value than a symbol.
_EVERYDAY = {"main", "master", "dev", "test", "build", "run", "lint", "true", "false", "null", "default", "name", "id"}
_MAKE = re.compile(r"\bmake ([\w-]+)")
_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun) (?:run )?([\w:-]+)")
_USED = re.compile(r"-{0,2}[@\w][\w@./-]{3,}")
_VERSION = re.compile(r"\b([A-Z][A-Za-z]+|(?<=`)[\w-]+)(?:\.js)?`? v?(\d+(?:\.\d+)*)(?!\w)")
_TOOL = re.compile(r"\b(?:[Uu]ses?|using|with|via|depends? on) ([A-Za-z][\w-]{2,})(?=[.,;]|$| (?:for|to|as|and|in)\b)")


def quoted_in(text: str) -> list[str]:
    return _QUOTED.findall(text)


def used_in(text: str) -> list[str]:
    """Single names that code may use without defining them: packages, flags, variables of the environment."""
    names = [*_QUOTED.findall(text), *(name for name in identifiers_in(text) if "_" in name)]
    return [name for name in dict.fromkeys(names) if _USED.fullmatch(name) and name.lower() not in _EVERYDAY]


def tools_in(text: str) -> list[str]:
    """Plain words that may name a dependency, as in "we use pytest"."""
    return [word for word in map(str.lower, _TOOL.findall(text)) if word not in _EVERYDAY]


def versions_in(text: str) -> list[tuple[str, str]]:
    """Each name that a number follows, as in "React 18"."""
    return [(name.lower(), version) for name, version in _VERSION.findall(text)]


def commands_in(text: str) -> list[tuple[str, str]]:
    """The file and symbol behind each `make test` or `npm run lint`."""
    quoted = "\n".join(_QUOTED.findall(text))
    targets = [("Makefile", target) for target in _MAKE.findall(quoted)]
    return targets + [("package.json", f"scripts.{script}") for script in _SCRIPT.findall(text)]


def paths_in(text: str) -> list[str]:
    """Whatever could be a file's name. The repository decides."""
    words = (word.rstrip(".").replace("\\", "/") for word in _PATH.findall(f"{text} {apart(text)}"))
    named = [word for word in words if "." in word or "/" in word or (word.endswith("file") and word.istitle())]
    return list(dict.fromkeys([*_QUOTED.findall(text), *named]))


def identifiers_in(text: str) -> list[str]:
    """The dotted identifiers in a text. A plain word counts only if it is called, or stands alone in backticks."""
    quoted, text = set(_QUOTED.findall(text)) - _EVERYDAY, apart(text)
    names = (
        found[0]
        for found in _NAME.finditer(text)
        if _LOOKS_LIKE_CODE.search(found[0]) or found[0] in quoted or text.startswith("()", found.end())
    )
    return list(dict.fromkeys(re.sub("::|#", ".", name) for name in names))


def spells_out(text: str, symbol: str) -> bool:
    """Whether the text has a symbol's name in words: "the retry delay" for `retry_delay`, or DEBUG as it is."""
    name = symbol.rpartition(".")[2]
    parts = [part.lower() for part in _PARTS.findall(name)]
    words = re.findall(r"[^\W_]+", text)
    if len(parts) < 2:
        return len(name) > 2 and not name.islower() and name in words[1:]
    return f" {' '.join(parts)} " in f" {' '.join(words).lower()} "
