"""The folders and private files of one user's installation."""

import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from longthread.config.config import load_config, read_text
from longthread.config.environment import is_users_own
from longthread.config.folders import CONFIG_FILE, NOT_RECORDING, user_folders
from longthread.errors import UserError

DEFAULT_PORT = 7437
TEAM_TOKEN = "LONGTHREAD_TEAM_TOKEN"


@dataclass(frozen=True)
class Home:
    config_file: Path
    data: Path

    @classmethod
    def find(cls) -> Self:
        config, data = user_folders()
        return cls(config / CONFIG_FILE, _private_folder(data))

    @classmethod
    def at(cls, folder: Path) -> Self:
        return cls(folder / CONFIG_FILE, _private_folder(folder))

    @property
    def database(self) -> Path:
        return self.data / "longthread.db"

    @property
    def log(self) -> Path:
        return self.data / "daemon.log"

    @property
    def daemon_lock(self) -> Path:
        return self.data / "daemon.lock"

    @property
    def not_recording(self) -> Path:
        return self.data / NOT_RECORDING

    @property
    def successor(self) -> Path:
        """Names the Python of the version that is to replace a running daemon."""
        return self.data / "successor"

    def token(self) -> str:
        """The secret in the agents' base URLs."""
        return self._secret("token")

    def dashboard_token(self) -> str:
        """The dashboard's own token. It reads every session, so it is not the one that agents carry."""
        return self._secret("dashboard-token")

    @property
    def team_token_file(self) -> Path:
        return self.data / "team-token"

    def team_token(self) -> str:
        """The token by which a team's store knows this member. Empty if there is none."""
        given = os.environ.get(TEAM_TOKEN, "") if is_users_own(self.config_file) else ""
        return (given or read_text(self.team_token_file)).strip()

    def _secret(self, name: str) -> str:
        path = self.data / name
        if not path.exists():
            write_private(path, secrets.token_hex(16), replace=False)
        token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
        if not (token.isascii() and token.isalnum()):
            raise UserError(f"{path} does not hold a token. Delete it to get a new one; base URLs change with it.")
        return token

    def last_port(self) -> int | None:
        """Where the daemon listens, or last did."""
        try:
            return int((self.data / "port").read_text())
        except (FileNotFoundError, ValueError):
            return None

    def daemon_url(self) -> str:
        return f"{self._origin()}/{self.token()}"

    def dashboard_url(self) -> str:
        return f"{self._origin()}/{self.dashboard_token()}/_/dashboard/"

    def _origin(self) -> str:
        port = self.last_port() if self.daemon_is_alive() else self.next_port()
        return f"http://127.0.0.1:{port or self.next_port()}"

    def next_port(self) -> int:
        """Where a daemon would listen if it started now."""
        return load_config(self.config_file).port or self.last_port() or DEFAULT_PORT

    def daemon_is_alive(self) -> bool:
        with self.turn_at_lock():
            try:
                with FileLock(self.daemon_lock, mode=0o600, timeout=0):
                    return False
            except Timeout:
                return True

    def turn_at_lock(self) -> FileLock:
        """Trying the daemon's lock takes it for a moment. Without turns, others would take that for a daemon."""
        return FileLock(self.data / "turn.lock", mode=0o600)

    def remember_port(self, port: int) -> None:
        if port != self.last_port():  # a restart must work on a full disk
            write_private(self.data / "port", str(port))


def write_private(path: Path, text: str, *, replace: bool = True) -> None:
    """Readable by its owner alone, and never seen half written."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", dir=path.parent, delete=False) as draft:
        draft.write(text)
    try:
        (os.replace if replace else os.link)(draft.name, path)
    except FileExistsError:
        pass  # another process was first, and its file stands
    finally:
        Path(draft.name).unlink(missing_ok=True)


def _private_folder(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as fault:
        raise UserError(f"Cannot use {folder}: {fault.strerror}. Set LONGTHREAD_HOME to a writable folder.") from None
    return folder
