"""Opening the store that a home is set to use."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from longthread.config.config import load_config, read_text
from longthread.config.environment import LAST_GOOD, variables_for
from longthread.config.home import Home
from longthread.errors import UserError
from longthread.store.database import PATIENCE, Database
from longthread.store.safeguards import before_changing_schema, note_store
from longthread.store.sqlite import SQLite


def open_store(home: Home, patience: float = PATIENCE) -> Database:
    """A team's store is opened as the member whose token the home has, or without one as the tables' owner."""
    url = store_url(home)
    if url:
        return open_database(url, patience, token=home.team_token())
    database = SQLite(home.database, patience, partial(before_changing_schema, home))
    note_store(home)
    return database


def open_database(place: Path | str, patience: float = PATIENCE, *, token: str = "") -> Database:
    """Any file, or the URL of a team's store with a member's token. A home's own store is for `open_store`."""
    if isinstance(place, Path):
        return SQLite(place, patience)
    try:
        from longthread.store.postgres import Postgres
    except ImportError:
        raise UserError(
            "[store] url needs the PostgreSQL driver. Install longthread with its extra, as `longthread[postgres]`."
        ) from None
    return Postgres(place, patience, token)


def open_own_store(home: Home) -> Database:
    """Open the store for work that must belong to one user."""
    if (database := open_store(home)).is_admin:
        database.close()
        raise UserError(
            "[store] url names the team's store as its owner, who has no sessions or memories. "
            "Run this on a member's machine, or give a team token with `longthread team join`."
        )
    return database


def store_url(home: Home) -> str:
    """The team's URL, or empty for SQLite. An error elsewhere in the config does not change the answer."""
    try:
        return load_config(home.config_file).store.url
    except UserError:
        if variable := variables_for(home.config_file).get(("store", "url")):
            text = os.environ[variable]
        else:
            text = ""
            with suppress(UserError):
                text = read_text(home.config_file)
        if "postgres" not in text:
            return ""
        if url := load_config(home.data / LAST_GOOD).store.url:
            return url
        raise
