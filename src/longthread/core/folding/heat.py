"""How likely the agent is to edit or quote a source. A file of code that it has just read whole has heat 1.

A regression on recorded sessions chose the factors that held in both halves of them. Replays then set their sizes.
"""

import posixpath
import re
from bisect import bisect
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from math import sqrt

from longthread.core.folding.budget import Budget
from longthread.core.folding.known_file import KnownFile
from longthread.core.folding.outputs import Output
from longthread.core.folding.paths import locate, matches
from longthread.core.folding.relevance import Source
from longthread.core.folding.working_set import WorkingSet

ALWAYS = 1e9  # what the user has asked to keep

_EDITED = 0.55  # the agent read the file in order to change it, and has done so
_IN_PART = 0.7
_PROSE = 0.8
_ELSEWHERE = 0.2  # in a tree in which the agent changes nothing
_QUOTATION = 0.2  # search hits and diffs
_ASKED = 2
_HALF_LIFE = 5  # replies
_SHORT_TEXT, _LONG_TEXT = 1_000, 10_000  # characters
_NEARLY_FREE, _LAST_CHANGED = 20, 3  # the heat of a short file that is among the last few changed
_PROSE_ENDINGS = (".md", ".mdx", ".rst", ".txt")
_SCRIPTED_TOOL = re.compile(r"\btools\.(\w+)")


@dataclass(frozen=True)
class Heat:
    now: WorkingSet  # as it is after the newest message
    budget: Budget
    directory: str

    def of_file(self, key: str, file: KnownFile) -> Source:
        if matches(key, self.budget.keep_files) or self._keeps(file.tool):
            return self._source(file, ALWAYS)
        if key in self._last_changed and _size(file) <= _SHORT_TEXT:
            return self._source(file, _NEARLY_FREE)
        read, changed = self.now.read.get(key, 0), self.now.changed.get(key, 0)
        named = self.now.named.get(posixpath.basename(key), 0)
        heat = self._cooled(max(read, changed, named, *(each.ref for each in file.excerpts)), file)
        if changed > read:
            heat *= _EDITED
        if not file.whole:
            heat *= _IN_PART
        if key.endswith(_PROSE_ENDINGS):
            heat *= _PROSE
        if not key.startswith(self._trees_in_work):
            heat *= _ELSEWHERE
        if key.endswith("/SKILL.md") and not changed:  # it stays among the rules
            heat = 0
        return self._source(file, heat)

    def of_output(self, output: Output) -> Source:
        """Output that quotes no file is only worth the names in it."""
        if self._keeps(output.tool, *_SCRIPTED_TOOL.findall(output.call if output.tool == "exec" else "")):
            return self._source(output, ALWAYS)
        if any(matches(locate(path, self.directory), self.budget.keep_files) for path in output.files):
            return self._source(output, ALWAYS)
        share = _IN_PART if output.files else _QUOTATION if output.quotes_files else 0
        return self._source(output, share * self._cooled(output.ref, output))

    def of_names(self) -> dict[str, float]:
        """How much each name is in use. Those in the user's last message count more."""
        asked = self.now.requests[-1:]
        return {name: self.freshness(ref) * (_ASKED if ref in asked else 1) for name, ref in self.now.named.items()}

    def freshness(self, ref: int) -> float:
        return _HALF_LIFE / (_HALF_LIFE + self.replies_since(ref))

    def replies_since(self, ref: int) -> int:
        return len(self.now.replies) - bisect(self.now.replies, ref)

    def _cooled(self, ref: int, item: KnownFile | Output) -> float:
        """Heat falls with each reply and each request of the user's. In a long text it is spread more thinly."""
        requests = len(self.now.requests) - bisect(self.now.requests, ref)
        return sqrt(self.freshness(ref) / (1 + requests) / sqrt(1 + _size(item) / _LONG_TEXT))

    def _source(self, item: KnownFile | Output, heat: float) -> Source:
        return Source(item.excerpts, heat, [self.freshness(excerpt.ref) for excerpt in item.excerpts])

    def _keeps(self, *tools: str) -> bool:
        """Case is ignored, since one config serves agents that say `Read` and agents that say `read`."""
        return any(fnmatchcase(tool.lower(), each.lower()) for tool in tools if tool for each in self.budget.keep_tools)

    @cached_property
    def _last_changed(self) -> list[str]:
        return list(self.now.changed)[-_LAST_CHANGED:]

    @cached_property
    def _trees_in_work(self) -> tuple[str, ...]:
        """As prefixes, so that they cover a worktree that is named after the project."""
        return tuple(set(map(self._tree, [self.directory.rstrip("/"), *self.now.changed])))

    def _tree(self, path: str) -> str:
        """The project, or whatever folder lies as deep beside it, such as a worktree or a dependency."""
        return "/".join(path.split("/")[: self.directory.rstrip("/").count("/") + 1]) if self.directory else ""


def _size(item: KnownFile | Output) -> int:
    return sum(len(excerpt.text) for excerpt in item.excerpts)
