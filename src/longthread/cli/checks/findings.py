"""What a check is given, and what it says."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from longthread.config.config import Config
from longthread.config.home import Home
from longthread.store.database import Database

Level = Literal["error", "warning", "ok"]
LEVELS: tuple[Level, ...] = get_args(Level)


@dataclass(frozen=True)
class Finding:
    """`summary` and `fix` go into public reports: our own words, numbers, and paths outside any project.

    Text from a log, a run, a config or an exception may quote a key or a conversation. It belongs in `detail`.
    """

    level: Level
    summary: str
    fix: str = ""
    detail: str = ""
    # Only one that loses nothing, costs nothing and interrupts nobody. It may say what it did.
    repair: Callable[[], str | None] | None = None


@dataclass
class Patient:
    """The checks of the config and the store fill in what they find sound, for the checks after them."""

    home: Home
    environment: Mapping[str, str]
    config: Config | None = None
    database: Database | None = None


def mebibytes(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB"
