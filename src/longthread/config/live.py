"""The config of a process that runs for long. It follows the file, and a broken edit leaves the last good one."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from longthread.config.config import Config, parse_config, read_text
from longthread.config.environment import LAST_GOOD, variables_for
from longthread.config.home import Home, write_private
from longthread.errors import UserError


class LiveConfig:
    """Nothing watches the file: whoever is about to use the config calls `refresh`, which costs one stat."""

    def __init__(self, home: Home, config: Config) -> None:
        self.config = config
        self.fault: str | None = None
        self._home = home
        self._seen: tuple[int, ...] | None = None

    def refresh(self) -> bool:
        """Whether the config has changed."""
        path, before = self._home.config_file, self.config
        if (stamp := _stamp(path)) == self._seen:
            return False
        self._seen = stamp  # taken before the read, so that a write in between is seen next time
        try:
            text = read_text(path)
            self.config, self.fault = parse_config(text, path, variables_for(path)), None
        except UserError as fault:
            self.fault = str(fault)
            return False
        _keep(self._home, text)
        return self.config != before


def with_good_config(home: Home) -> Home:
    """For the worker, which may start after the edit: the home itself, or one that reads the last good config."""
    try:
        text = read_text(home.config_file)
        parse_config(text)
    except UserError:
        copy = home.data / LAST_GOOD
        return replace(home, config_file=copy) if copy.exists() else home
    _keep(home, text)
    return home


def _keep(home: Home, text: str) -> None:
    copy = home.data / LAST_GOOD
    with suppress(OSError, UserError):  # a full disk must not stop a request
        if not copy.exists() or read_text(copy) != text:
            write_private(copy, text)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
