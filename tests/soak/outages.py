"""Ways for the store to fail. Each is a context manager, and the store is back when it ends."""

import sqlite3
from contextlib import closing, contextmanager

from longthread.store.integrity import size_of
from soak.process import UNLIMITED

_PAGE = 4_096
_TREE_PAGES = (2, 5, 10, 13)  # their first bytes. SQLite notices damage to these, and not to the others


@contextmanager
def full(home, process, dice):
    """No byte more, or just enough to tear one of the next writes."""
    log = size_of(home.database.with_name(f"{home.database.name}-wal"))
    process.limit_files(dice.choice((0, log + dice.randrange(100_000))))
    try:
        yield
    finally:
        process.limit_files(UNLIMITED)


@contextmanager
def locked(home, process, dice):
    with closing(sqlite3.connect(home.database, isolation_level=None)) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def damaged(home, process, dice):
    """The header, a few pages or all of them are overwritten, and later put back."""
    with closing(sqlite3.connect(home.database)) as connection:  # so that the file itself is what the daemon reads
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    sound = home.database.read_bytes()
    pages = [at for at in range(_PAGE, len(sound), _PAGE) if sound[at] in _TREE_PAGES]
    chosen = dice.choice(([0], dice.sample(pages, 4), dice.sample(pages, len(pages) // 4), [0, *pages]))
    junk = b"\xff" + dice.randbytes(_PAGE - 1)
    with home.database.open("r+b", buffering=0) as file:
        for at in chosen:
            file.seek(at)
            file.write(junk)
    yield
    with home.database.open("r+b", buffering=0) as file:
        for at in chosen:
            file.seek(at)
            if file.read(_PAGE) == junk:  # or SQLite has written a newer page there
                file.seek(at)
                file.write(sound[at : at + _PAGE])


OUTAGES = {"full disk": full, "locked store": locked, "damaged store": damaged}
