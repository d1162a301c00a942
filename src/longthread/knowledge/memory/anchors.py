"""Tying a memory to the code that it speaks of. Where a name could mean several things, it is tied to none."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from msgspec.structs import replace

from longthread.errors import UserError
from longthread.git import digest
from longthread.knowledge.code.index import Index, Place, is_secondary
from longthread.knowledge.code.symbols import has_grammar
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.absence import sightings, watch
from longthread.knowledge.memory.basis import has_name, on_name, states, with_basis
from longthread.knowledge.memory.claims import Claim, claim_of
from longthread.knowledge.memory.mentions import (
    commands_in,
    identifiers_in,
    paths_in,
    spells_out,
    tools_in,
    used_in,
    versions_in,
)
from longthread.knowledge.memory.standing import locate
from longthread.redaction import redact
from longthread.store.memories import Anchor
from longthread.store.packing import storable

NO_CODE = "That needs the code, which the team's server cannot read. Use `longthread memory` in your checkout."
_LONGEST_KEPT = 16_000  # characters of anchored text; past that, a diff has to come from the commit
_MOST_NAMESAKES = 3
_MOST_CONFIRMED = 8
_LONGEST_FUNCTION = 40  # lines
_SAME_SUBJECT = re.compile(r"(?:and|but|which|it)\s", re.IGNORECASE)
_C = (".c", ".h", ".cc", ".cpp", ".hpp")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "requirements.txt", "go.mod", "Cargo.toml", "Gemfile")


class AnchorFinder:
    """One for all the texts of a call: it searches the repository once."""

    def __init__(self, tree: WorkingTree, texts: Iterable[str]) -> None:
        self.tree = tree
        self._index = Index(tree, (name for text in texts for name in (*identifiers_in(text), *used_in(text))))

    def find(self, text: str, files: Sequence[str] = (), nearby: Collection[str] = ()) -> tuple[Anchor, ...]:
        """`files` are given outright, as `PATH` or `PATH::SYMBOL`. `nearby` files, such as those of the turn in which
        the text was written, settle what a name means, but are not anchors just for being near.
        """
        claim = claim_of(text)
        given = [place for file in files for place in self._given(file)]
        places = self._places(claim, given, nearby)
        places += [constant for place in places for constant in self._constants(place, claim)]
        anchors = list(filter(None, (anchor_at(self.tree, place, text) for place in sorted(set(places)))))
        anchors += self._folders(claim)
        anchors += self._names(claim, anchors)
        return joined(anchors, self._absences(claim, places))

    def _places(self, claim: Claim, given: list[Place], nearby: Collection[str]) -> list[Place]:
        text = claim.present
        mentions = {name: found for name in paths_in(text) if (found := self._index.files_named(name))}
        named = [place.path for place in given if not place.symbol]
        for paths in mentions.values():
            likely = [path for path in paths if path in named or path in nearby] or paths
            named += likely if len(likely) == 1 else []
        places = [place for place in given if place.symbol]
        places += [
            Place(path, symbol)
            for path, symbol in commands_in(text)
            if path in self.tree.tracked and symbol in self.tree.symbols(path)
        ]
        for name in identifiers_in(text):
            if name not in mentions:
                places += self._meaning(name, [*named, *(place.path for place in given)], nearby)
        describes = claim.descriptions and not claim.is_about_generated
        for path in {*(named if describes else ()), *nearby} - {place.path for place in places}:
            spelled = [Place(path, symbol) for symbol in self.tree.symbols(path) if spells_out(text, symbol)]
            places += spelled if len(spelled) <= _MOST_NAMESAKES else []
        return places + list(map(Place, set(named) - {place.path for place in places}))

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
        places = [place for place in places if not is_secondary(place.path)] or places
        modules = {_module(place) for place in places}
        return places if len(modules) == 1 and len(places) <= _MOST_NAMESAKES else []

    def _constants(self, place: Place, claim: Claim) -> list[Place]:
        """Where a definition gets a stated value that it does not spell out."""
        if not (place.symbol and claim.values):
            return []
        symbols = self.tree.symbols(place.path)
        missing = [value for value in claim.values if not states(place.path, symbols[place.symbol], value)]
        used = set(re.findall(r"\w+", symbols[place.symbol])) if missing else set()
        return [
            Place(place.path, symbol)
            for symbol, text in symbols.items()
            if symbol.rpartition(".")[2] in used
            and "\n" not in text
            and any(states(place.path, text, value) for value in missing)
        ]

    def _folders(self, claim: Claim) -> list[Anchor]:
        """Anchors on folders, for a rule or a place only. That a folder exists supports no description."""
        inside = " ".join(re.findall(r"\b(?:in|into|under) (\S+)", claim.descriptions))
        inside = claim.descriptions if claim.is_about_generated else inside
        paths = (path.removeprefix("./") for path in paths_in(f"{claim.rules} {claim.places} {inside}") if "/" in path)
        folders = {f"{path.rstrip('/')}/" for path in paths}
        return [_folder(self.tree, path) for path in sorted(folders) if path in self._tracked_folders]

    def _names(self, claim: Claim, anchors: Sequence[Anchor]) -> list[Anchor]:
        """Anchors for the names that are only used here, and for the dependencies that it says are used."""
        tree, found = self.tree, []
        texts = [(each.path, tree.text_at(each.path, each.symbol) or "") for each in anchors]
        for name in used_in(claim.present):
            is_covered = any(name in path or has_name(path, text, name) for path, text in texts)
            if (
                is_covered
                or f"{name.rstrip('/')}/" in self._tracked_folders
                or self._index.files_named(name)
                or self._index.definitions(name)
            ):
                continue
            paths = sorted(self._index.files_using(name), key=lambda path: (is_secondary(path), not has_grammar(path)))
            found.append((name, paths))
        for path, symbol in commands_in(claim.present):  # in a file whose layout hides its definitions
            if path in tree.tracked and symbol not in tree.symbols(path):
                found.append((symbol.removeprefix("scripts."), [path]))
        found += [] if anchors else [(name, self._manifests) for name in tools_in(claim.present)]
        named = [] if anchors else list(self._versions(claim))
        for name, paths in found:
            path = next((path for path in paths if has_name(path, tree.read(path) or "", name)), "")
            if path and (anchor := anchor_at(tree, Place(path))):
                named.append(on_name(anchor, tree.read(path) or "", name, claim))
        return named

    def _versions(self, claim: Claim) -> Iterator[Anchor]:
        for name, path in ((name, path) for name, _ in versions_in(claim.present) for path in self._manifests):
            whole = anchor_at(self.tree, Place(path))
            anchor = whole and on_name(whole, self.tree.read(path) or "", name, claim)
            if anchor and len(anchor.names) == 2:
                yield anchor

    def _absences(self, claim: Claim, described: Sequence[Place]) -> Iterator[Anchor]:
        for thing, clause in claim.absences:
            within = self._places(claim_of("")._replace(rules=clause.replace(thing, "")), [], ())
            within = within or (list(described) if _SAME_SUBJECT.match(clause) else [])
            place = within[0] if len(within) == 1 else None
            watched = watch(self.tree, thing, place)
            yield from filter(None, [watched])
            # A function can gain a behaviour without naming it.
            whole = place and anchor_at(self.tree, place)
            if whole and (not watched or (whole.symbol and 0 < whole.text.count("\n") < _LONGEST_FUNCTION)):
                yield whole

    @cached_property
    def _manifests(self) -> list[str]:
        return [path for path in _MANIFESTS if path in self.tree.tracked]

    @cached_property
    def _tracked_folders(self) -> set[str]:
        return {path[: slash.end()] for path in self.tree.tracked for slash in re.finditer("/", path)}


def anchor_at(tree: WorkingTree, place: Place, words: str = "") -> Anchor | None:
    """Anchor a memory with these words to the code as it is now. Without words, the anchor covers the whole place."""
    text = tree.text_at(*place) if place.path in tree.tracked or place.path in tree.present else None
    if text is None:
        return None
    kept = redact(storable(text)) if len(text) <= _LONGEST_KEPT and "\0" not in text else ""
    anchor = Anchor(place.path, place.symbol, digest(text), tree.digest(place.path) or "", tree.head, kept)
    return with_basis(anchor, text, claim_of(words))


def renewed(tree: WorkingTree, anchors: Iterable[Anchor], words: str = "") -> tuple[Anchor, ...]:
    """The same places as they are now, less those that are gone."""
    return tuple(filter(None, (_renewed(tree, anchor, words) for anchor in anchors)))


def vouched_before(anchors: Iterable[Anchor], earlier: Iterable[Anchor]) -> tuple[Anchor, ...]:
    """The memory held for the earlier code too, so a checkout that still has that code keeps its trust."""
    by_name = {(each.symbol or each.path, each.basis): each for each in earlier if each.meaning}

    def with_past(anchor: Anchor) -> Anchor:
        old = by_name.get((anchor.symbol or anchor.path, anchor.basis))
        past = dict.fromkeys([old.meaning, *old.confirmed] if old else anchor.confirmed)
        past.pop(anchor.meaning, None)
        return replace(anchor, confirmed=tuple(past)[:_MOST_CONFIRMED]) if old else anchor

    return tuple(map(with_past, anchors))


def joined(first: Iterable[Anchor], second: Iterable[Anchor]) -> tuple[Anchor, ...]:
    """Where both have a place, the first wins."""
    by_place = {(each.path, each.symbol, _watched(each)): each for each in (*second, *first)}
    return tuple(by_place[place] for place in sorted(by_place))


def _renewed(tree: WorkingTree, anchor: Anchor, words: str) -> Anchor | None:
    if anchor.basis == "absent":
        if words and not any(anchor.names[0] in absence.thing for absence in claim_of(words).absences):
            return None
        known = {*anchor.confirmed, *(each.key for each in sightings(tree, anchor))}
        return replace(anchor, commit=tree.head, confirmed=tuple(sorted(known)))
    if not (path := locate(tree, anchor)):
        return None
    if path.endswith("/"):
        return _folder(tree, path)
    now = anchor_at(tree, Place(path, anchor.symbol), words)
    if now and anchor.basis == "name":
        return on_name(now, tree.read(path) or "", anchor.names[0], claim_of(words))
    return now


def _folder(tree: WorkingTree, path: str) -> Anchor:
    return Anchor(path, "", "", commit=tree.head, basis="exists")


def _watched(anchor: Anchor) -> tuple[str, ...]:
    return anchor.names if anchor.basis in ("name", "absent") else ()


def _module(place: Place) -> tuple[str, ...]:
    """A C header and its source file count as one, as do Go's variants of a function for each platform."""
    path = PurePosixPath(place.path)
    if path.suffix == ".go":
        return str(path.parent), place.symbol
    return (path.stem if path.suffix in _C else place.path,)
