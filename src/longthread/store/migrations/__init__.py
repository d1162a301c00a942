"""Bringing a store's schema up to date, with Alembic."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from longthread.errors import UserError

_FOLDER = Path(__file__).parent


def known_revisions() -> list[str]:
    """Oldest first."""
    return sorted(file.name.split("_")[0] for file in (_FOLDER / "versions").glob("[0-9]*.py"))


def is_behind(connection: Connection, store: str) -> bool:
    revisions = known_revisions()
    versioned = inspect(connection).has_table("alembic_version")
    current = connection.scalar(text("SELECT version_num FROM alembic_version")) if versioned else None
    if current and current not in revisions:
        raise UserError(f"The store {store} was written by a newer longthread. Upgrade longthread to open it.")
    return current != revisions[-1]


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Within the connection's transaction."""
    # Alembic is slow to import and rarely needed.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, revision)
