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


@dataclass(frozen=True)
class Checkout:
    """A folder in which an agent runs. Its id is part of the base URL."""

    id: str
    project_id: int
    path: str


def find_checkout(database: Database, checkout_id: str) -> Checkout | None:
    with database.read() as connection:
        row = connection.execute(select(checkouts).where(checkouts.c.id == checkout_id)).first()
    return Checkout(*row) if row else None


def register_checkout(database: Database, directory: Path) -> Checkout:
    directory = directory.resolve()
    root = _repository_root(directory) or directory
    checkout_id, key = hashlib.sha256(os.fsencode(directory)).hexdigest()[:12], storable(f"path:{root}")
    known = select(checkouts).join(projects).where(checkouts.c.id == checkout_id, projects.c.key == key)
    with database.read() as connection:  # so that commands can read a store that cannot be written
        if row := connection.execute(known).first():
            return Checkout(*row)
    with database.write() as connection:
        project_id = connection.scalar(select(projects.c.id).where(projects.c.key == key)) or connection.scalar(
            insert(projects).values(key=key, name=storable(root.name)).returning(projects.c.id)
        )
        checkout = Checkout(checkout_id, project_id, storable(str(directory)))
        connection.execute(delete(checkouts).where(checkouts.c.id == checkout_id))
        connection.execute(insert(checkouts).values(vars(checkout)))
    return checkout


def _repository_root(directory: Path) -> Path | None:
    try:
        found = subprocess.run(["git", "rev-parse", "--show-toplevel"], cwd=directory, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return Path(os.fsdecode(found.stdout.removesuffix(b"\n")))
