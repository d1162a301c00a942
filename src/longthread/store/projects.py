"""Projects, and the folders in which each one is checked out."""

import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import delete, insert, select

from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.schema import checkouts, projects

_UNKNOWN = "unknown"  # the key of a project and the id of its one checkout


@dataclass(frozen=True)
class Checkout:
    """A folder in which an agent runs. Its id is part of the base URL."""

    id: str
    project_id: int
    path: str

    @property
    def is_unknown(self) -> bool:
        return self.id == _UNKNOWN


NOWHERE = Checkout(_UNKNOWN, 0, "")  # for when the store fails; no project has this id


def find_checkout(database: Database, checkout_id: str) -> Checkout | None:
    with database.read() as connection:
        row = connection.execute(select(checkouts).where(checkouts.c.id == checkout_id)).first()
    return Checkout(*row) if row else None


def checkout_at(database: Database, path: str) -> Checkout | None:
    """By the path that a session has stored. The folder need not exist any more."""
    with database.read() as connection:
        row = connection.execute(select(checkouts).where(checkouts.c.path == path)).first()
    return Checkout(*row) if row else None


def unknown_checkout(database: Database) -> Checkout:
    """Where sessions go whose folder we could not learn. Its path is empty."""
    return _register(database, _UNKNOWN, "", key=_UNKNOWN, name="(unknown folder)")


def is_unknown_project(database: Database, project_id: int) -> bool:
    """Its sessions come from anywhere. So it must get no memory, and they must not see each other."""
    with database.read() as connection:
        return connection.scalar(select(projects.c.key).where(projects.c.id == project_id)) == _UNKNOWN


def register_checkout(database: Database, directory: Path) -> Checkout:
    directory = directory.resolve()
    root = _repository_root(directory) or directory
    checkout_id = hashlib.sha256(os.fsencode(directory)).hexdigest()[:12]
    return _register(database, checkout_id, str(directory), key=storable(f"path:{root}"), name=root.name)


def _register(database: Database, checkout_id: str, path: str, *, key: str, name: str) -> Checkout:
    known = select(checkouts).join(projects).where(checkouts.c.id == checkout_id, projects.c.key == key)
    with database.read() as connection:  # so that commands can read a store that cannot be written
        if row := connection.execute(known).first():
            return Checkout(*row)
    with database.write() as connection:
        project_id = connection.scalar(select(projects.c.id).where(projects.c.key == key)) or connection.scalar(
            insert(projects).values(key=key, name=storable(name)).returning(projects.c.id)
        )
        checkout = Checkout(checkout_id, project_id, storable(path))
        connection.execute(delete(checkouts).where(checkouts.c.id == checkout_id))
        connection.execute(insert(checkouts).values(vars(checkout)))
    return checkout


def _repository_root(directory: Path) -> Path | None:
    try:
        found = subprocess.run(["git", "rev-parse", "--show-toplevel"], cwd=directory, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return Path(os.fsdecode(found.stdout.removesuffix(b"\n")))
