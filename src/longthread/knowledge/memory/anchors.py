"""Tying a memory to the code that it speaks of. Where a name could mean several things, it is tied to none."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from longthread.errors import UserError
from longthread.git import digest
from longthread.knowledge.code.index import Index, Place
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.mentions import identifiers_in, paths_in, spells_out
from longthread.knowledge.memory.standing import anchored_text
from longthread.redaction import redact
from longthread.store.memories import Anchor
from longthread.store.packing import storable

NO_CODE = "That needs the code, which the team's server cannot read. Use `longthread memory` in your checkout."
_LONGEST_KEPT = 16_000  # characters of anchored text; past that, a diff has to come from the commit
_MOST_NAMESAKES = 3
_C = (".c", ".h", ".cc", ".cpp", ".hpp")
_TEST = re.compile(r"(^|/)(tests?|spec|__tests__|fixtures|examples?|vendor)/|(^|/)test_|[._](test|spec)\.")


class AnchorFinder:
    """One for all the texts of a call: it searches the repository once."""

    def __init__(self, tree: WorkingTree, texts: Iterable[str]) -> None:
        self.tree = tree
        self._index = Index(tree, (name for text in texts for name in identifiers_in(text)))

    def find(self, text: str, files: Sequence[str] = (), nearby: Collection[str] = ()) -> tuple[Anchor, ...]:
        """`files` are given outright, as `PATH` or `PATH::SYMBOL`. `nearby` files, such as those of the turn in which
        the text was written, settle what a name means, but are not anchors just for being near.
        """
        given = [place for file in files for place in self._given(file)]
        mentions = {name: found for name in paths_in(text) if (found := self._index.files_named(name))}
        named = [place.path for place in given if not place.symbol]
        for paths in mentions.values():
            likely = [path for path in paths if path in named or path in nearby] or paths
            named += likely if len(likely) == 1 else []
        places = [place for place in given if place.symbol]
        for name in identifiers_in(text):
            if name not in mentions:
                places += self._meaning(name, [*named, *(place.path for place in given)], nearby)
        for path in {*named, *nearby} - {place.path for place in places}:
            spelled = [Place(path, symbol) for symbol in self.tree.symbols(path) if spells_out(text, symbol)]
            places += spelled if len(spelled) <= _MOST_NAMESAKES else []
        places += map(Place, set(named) - {place.path for place in places})
        return tuple(filter(None, (anchor_at(self.tree, place) for place in sorted(set(places)))))

    def _given(self, file: str) -> list[Place]:
        name, _, symbol = file.partition("::")
        path = self.tree.locate(name)
        if not path or not self.tree.digest(path):
            advice = ", and `git add` it if it is new" if self.tree.has_git else ""
            raise UserError(
                f"{name[:200]!r} is not a tracked file in {self.tree.root}, or is over 2 MB. Check the path{advice}."
            )
        places = self._index.definitions(symbol.replace("::", "."), [path]) if symbol else [Place(path)]
        if not places:
            raise UserError(f"{path!r} defines no {symbol[:200]!r}. Check the name, or give the file alone.")
        return places

    def _meaning(self, name: str, named: Collection[str], nearby: Collection[str]) -> list[Place]:
        index = self._index
        places = index.definitions(name, set(named)) or index.definitions(name, nearby) or index.definitions(name)
        places = [place for place in places if not _TEST.search(place.path)] or places
        # A C header and its source file count as one.
        modules = {PurePosixPath(place.path).stem if place.path.endswith(_C) else place.path for place in places}
        return places if len(modules) == 1 and len(places) <= _MOST_NAMESAKES else []


def anchor_at(tree: WorkingTree, place: Place) -> Anchor | None:
    """On the code as it is now. None unless it exists and is tracked."""
    text = anchored_text(tree, *place) if place.path in tree.tracked else None
    if text is None:
        return None
    kept = redact(storable(text)) if len(text) <= _LONGEST_KEPT and "\0" not in text else ""
    return Anchor(place.path, place.symbol, digest(text), tree.digest(place.path) or "", tree.head, kept)


def renewed(tree: WorkingTree, anchors: Iterable[Anchor]) -> tuple[Anchor, ...]:
    """The same places as they are now, less those that are gone."""
    places = (Place(tree.follow(anchor.path, anchor.commit) or "", anchor.symbol) for anchor in anchors)
    return tuple(filter(None, (anchor_at(tree, place) for place in places)))


def joined(first: Iterable[Anchor], second: Iterable[Anchor]) -> tuple[Anchor, ...]:
    """Where both have a place, the first wins."""
    by_place = {(anchor.path, anchor.symbol): anchor for anchor in (*second, *first)}
    return tuple(by_place[place] for place in sorted(by_place))
