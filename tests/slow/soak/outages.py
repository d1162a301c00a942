"""Ways for the store to fail. Each is a context manager, and the store is back when it ends."""

import sqlite3
from contextlib import closing, contextmanager

from slow.soak.process import UNLIMITED

from longthread.store.integrity import size_of

_PAGE = 4_096
_TREE_PAGES = (2, 5, 10, 13)  # their first bytes. SQLite notices damage to these, and not to the others


@contextmanager
def full(home, process, dice):
    """No byte more, or just enough to tear one of the next writes."""
    process.limit_files(dice.choice((0, _log_size(home) + dice.randrange(100_000))))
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
    with _all_in_the_file(home):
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


@contextmanager
def _all_in_the_file(home):
    """The daemon still works after an answer has ended. A page in the log, or in its cache, would hide the damage."""
    with closing(sqlite3.connect(home.database, isolation_level=None)) as connection:
        while True:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            connection.execute("BEGIN IMMEDIATE")
            if not _log_size(home):
                break
            connection.rollback()
        connection.execute("UPDATE alembic_version SET version_num = '-' || version_num")
        connection.execute("UPDATE alembic_version SET version_num = substr(version_num, 2)")
        yield
        connection.commit()  # after any commit, every other connection empties its cache


def _log_size(home):
    return size_of(home.database.with_name(f"{home.database.name}-wal"))


OUTAGES = {"full disk": full, "locked store": locked, "damaged store": damaged}
