"""Finding files and definitions by name, across a working tree."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from longthread.knowledge.code.symbols import may_define
from longthread.knowledge.code.working_tree import WorkingTree

_WORD = re.compile(r"[\w$]+")
_FEW_WORDS = 20  # up to here, looking for each beats splitting a file into words
_MOST_FILES = 300  # a word in more files than this is not worth parsing them all
_LARGEST_SOURCE = 500_000  # characters; anything larger was generated
_SECONDARY = re.compile(
    r"(^|/)(tests?|spec|__tests__|fixtures|examples?|benchmarks?|vendor|third_party|(\w+[_-])?dist|generated)/"
    r"|(^|/)test_|[._](test|spec)\."
)
_GENERATED = re.compile(r"(^|/)go\.sum$|-lock\.\w+$|\.min\.\w+$|(^|/)(docs?|node_modules)/|\.\d$|LICENSE")


def is_secondary(path: str) -> bool:
    """Tests, examples and copies, whose definitions give way to the project's own."""
    return bool(_SECONDARY.search(path))


def is_evidence(path: str) -> bool:
    """Whether a name in this file shows that the project uses it. Documents and lock files do not."""
    is_requirements = "requirements" in path and path.endswith(".txt")
    return is_requirements or (may_define(path) and not _GENERATED.search(path))


class Place(NamedTuple):
    path: str
    symbol: str = ""


class Index:
    """It is told all the names that will be asked for, so that each file is searched once."""

    def __init__(self, tree: WorkingTree, names: Iterable[str]) -> None:
        self._tree = tree
        self._words = {_last_word(name) for name in names}

    def files_named(self, name: str) -> list[str]:
        """The files with this path, or with a path that ends in it."""
        if "/" in name and (path := self._tree.locate(name)):
            return [path]
        found = [path for path in self._by_base_name.get(name.rpartition("/")[2], []) if _ends(path, name, "/")]
        return [name] if name in found else found

    def definitions(self, name: str, paths: Iterable[str] | None = None) -> list[Place]:
        """Where `delay`, `Client.delay` or `net.Client.delay` is defined, in the given files or in all."""
        if paths is None:
            paths = self._by_word.get(_last_word(name), [])
            paths = paths if len(paths) <= _MOST_FILES else []
        return [
            Place(path, symbol)
            for path in paths
            for symbol in self._tree.symbols(path)
            if _ends(f"{_module(path)}.{symbol}", name, ".")
        ]

    def files_using(self, name: str) -> list[str]:
        """The files that may use a name, because they hold its last word."""
        return [path for path in self._by_word.get(_last_word(name), [])[:_MOST_FILES] if is_evidence(path)]

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in sorted(self._tree.tracked):
            found[path.rpartition("/")[2]].append(path)
        return found

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in sorted(self._tree.tracked):
            text = (self._tree.read(path) or "") if may_define(path) or is_evidence(path) else ""
            if len(text) > _LARGEST_SOURCE:
                continue
            if len(self._words) > _FEW_WORDS or any(word in text for word in self._words):
                for word in self._words.intersection(_WORD.findall(text)):
                    found[word].append(path)
        return found


def _module(path: str) -> str:
    """The name of a file's module. In Go, the folder is the package."""
    return path.rpartition("/" if path.endswith(".go") else ".")[0].replace("/", ".")


def _last_word(name: str) -> str:
    return "".join(_WORD.findall(name)[-1:])


def _ends(whole: str, end: str, separator: str) -> bool:
    return whole == end or whole.endswith(separator + end)
