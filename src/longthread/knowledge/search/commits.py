"""Following the commits on the local branches of a project's checkouts."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import xxhash

from longthread.core.text import encode
from longthread.git import git
from longthread.knowledge.search.index import Index
from longthread.knowledge.search.items import Item, cut

_MOST_COMMITS = 20_000  # the newest of each checkout
_COMMITS_A_STEP = 100
_MOST_FILES = 300
_LATEST_TIME = 2**32  # git takes dates that Python cannot print
_SECONDS = 20
_LOG = ("log", "--no-walk", "--no-show-signature", "--no-renames", "--name-only", "--root", "--encoding=UTF-8", "-z")
_FORMAT = "--format=%x00%x00%H%x00%at%x00%an%x00%B"
_RECORD = re.compile(r"\0\0(?=[0-9a-f]{40,64}\0\d*\0)")


def follow_commits(index: Index, roots: Sequence[Path], belongs: Callable[[Path], bool]) -> Iterator[None]:
    """Yields before each step of work. While no checkout can be read, what is indexed stays."""
    tips = {root: heads for root in roots if (heads := git(root, "show-ref", "--head", "--heads", timeout=_SECONDS))}
    stamp = xxhash.xxh3_64_hexdigest(encode(repr(sorted(set(tips.values())))))
    if not tips or stamp == index.tips():
        return
    yield
    reachable: dict[Path, list[str]] = {}
    for root in filter(belongs, tips):
        listing = ("rev-list", f"--max-count={_MOST_COMMITS}", "--ignore-missing", "--branches", "HEAD", "--")
        if (hashes := git(root, *listing, timeout=_SECONDS)) is None:
            return
        reachable[root] = hashes.split()
    with index.writing(["commit"]):
        if reachable:
            index.vouch_for(set().union(*reachable.values()))
        index.set_tips("")
        indexed = {edition.ref for edition in index.editions("commit")}
    for root, every in reachable.items():
        missing = [name for name in every if name not in indexed]
        indexed.update(missing)
        for start in range(0, len(missing), _COMMITS_A_STEP):
            if not _add(index, root, missing[start : start + _COMMITS_A_STEP]):
                return
            if start + _COMMITS_A_STEP < len(missing):
                yield
    with index.writing(["commit"]):
        index.set_tips(stamp)


def drop_commits(index: Index) -> None:
    if index.vouches():
        with index.writing(["commit"]):
            index.vouch_for(())
            index.set_tips("")


def _add(index: Index, root: Path, hashes: list[str]) -> bool:
    if (log := git(root, *_LOG, _FORMAT, *hashes, "--", timeout=_SECONDS)) is None:
        return False
    found = [_item(record) for record in _RECORD.split(log)[1:]]
    with index.writing(["commit"]):
        by_another = index.known_commits(hashes)
        index.add(item for item in found if item.ref not in by_another)
    return True


def _item(record: str) -> Item:
    name, time, author, message, *paths = record.split("\0")
    files = [path for each in paths[:_MOST_FILES] if (path := each.strip("\n"))]
    # With its hash in the text, a commit is found by that too.
    passages = cut(f"{message.strip()}\n({name[:12]}) {' '.join(files[:10])}", prose=True)
    return Item("commit", name, author, min(int(time or 0), _LATEST_TIME), passages, files=files)
