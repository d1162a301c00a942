"""What search asks of the place where it keeps its index. `sqlite` and `postgres` each provide one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from longthread.knowledge.search.items import Item, Kind
from longthread.store.extents import Extent

ALL = 2**31 - 1  # as the most passages to find


class Place(NamedTuple):
    """Where a passage occurs."""

    kind: Kind
    session: str
    ref: str
    label: str
    time: float
    text: str


class Edition(NamedTuple):
    """One version of an item."""

    ref: str
    version: str = ""


class Called(NamedTuple):
    """What a tool's result cannot tell by itself."""

    ours: bool = False
    files: str = ""


class Index(Protocol):
    """One project's index, as one user sees it. It lies on shelves, which are written to and cached one by one."""

    key: str  # tells it from the other indexes that this process may open
    scattered: bool  # whether its passages' ids lie among those of other indexes

    def reading(self) -> AbstractContextManager[object]:
        """A context in which all reads see one snapshot."""

    def writing(self, kinds: Collection[Kind]) -> AbstractContextManager[object]:
        """One transaction, which others who write these kinds wait for."""

    # Finding

    def with_words(self, words: Sequence[str], most: int, *, newest: bool = True) -> list[list[int]]:
        """For each word, the passages that hold its stem. Where there are too many, the newest, or else any."""

    def with_substring(self, literal: str, most: int) -> list[int]: ...

    def count_passages(self, most: int) -> int:
        """The number of passages, which may include removed ones."""

    def epoch(self) -> str:
        """When it changes, nothing that was read before holds."""

    def shelves(self) -> Mapping[int, str]:
        """For each shelf, a stamp that changes whenever a place is removed from it."""

    def places_after(self, shelf: int, after: int) -> Iterable[tuple[int, int, Kind, str, float]]:
        """Id, passage, kind, session and time, by id. On one shelf, ids are committed in their order."""

    def place_ids(self, shelf: int) -> str:
        """A shelf's ids, separated by commas. One string is several times quicker to fetch than a row for each id."""

    def places_naming(self, path: str) -> str:
        """Likewise, of the places with a file that has `path` as its whole, its end or a folder in it."""

    def place(self, place_id: int) -> Place: ...

    def messages_holding(self, passages: Sequence[int], session_id: str) -> Iterable[tuple[int, int, str, str]]:
        """Passage, place, ref and speaker, in the order of `passages` and then newest first. No system messages."""

    def count_items(self) -> dict[str, int]: ...

    # Following the store and git

    def editions(self, kind: Kind, session_id: str = "") -> set[Edition]: ...

    def add(self, items: Iterable[Item]) -> None: ...

    def remove(self, kind: Kind, editions: Collection[Edition], session_id: str = "") -> None: ...

    def extents(self) -> dict[str, Extent]: ...

    def extent(self, session_id: str) -> Extent: ...

    def hold_session(self, session_id: str) -> bool:
        """Keep it from being purged unnoticed during this transaction. False if it is too late."""

    def advance(self, session_id: str, reached: Extent, calls: Mapping[str, Called]) -> None: ...

    def called(self, session_id: str, call_id: str) -> Called: ...

    def remove_session(self, session_id: str) -> None: ...

    def tips(self) -> str:
        """A stamp of the branches whose commits this user has indexed: empty while under way or never begun."""

    def set_tips(self, stamp: str) -> None: ...

    def vouches(self) -> bool:
        """Whether any commit is held on this user's word."""

    def vouch_for(self, commits: Collection[str]) -> None:
        """These are the commits that the user's checkouts reach. Those that nobody's do are removed."""

    def known_commits(self, commits: Sequence[str]) -> set[str]: ...
