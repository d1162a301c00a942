"""Carrying out a plan, with a receipt to undo it by. Every new text is worked out before any is written."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from longthread.agents.base_urls import global_url
from longthread.agents.install import changes
from longthread.agents.install.changes import Change, Wanted
from longthread.agents.install.document import Document
from longthread.agents.install.plans import Plan, Site
from longthread.agents.table import AGENTS
from longthread.config.config import load_config
from longthread.config.files import replace_file
from longthread.config.home import Home, write_private
from longthread.errors import UserError


class Receipt(msgspec.Struct):
    files: dict[str, Change] = {}
    folders: list[str] = []  # that we made


class Installer:
    def __init__(self, home: Home, agent: str, environment: Mapping[str, str]) -> None:
        self._home, self._environment, self._planner = home, environment, AGENTS[agent].planner
        self.folder = self._planner.folder(environment).absolute()
        name = f"{agent}-{hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:8]}.json"
        self._receipt_file = home.data / "installs" / name
        self._receipt = self._load_receipt()

    @property
    def is_installed(self) -> bool:
        return self._receipt_file.exists()

    def stale_files(self) -> list[Path]:
        """Those that `install` would change."""
        plan = self._plan()
        return [path for path, wanted in plan.items() if not self._is_current(path, wanted)]

    def install(self) -> list[Path]:
        """Gives the files that have changed. An earlier install is brought up to date."""
        plan, texts, files = self._plan(), self._undone(), {}
        for path, wanted in plan.items():
            if str(path) in self._receipt.files and self._is_current(path, wanted):
                files[str(path)] = self._receipt.files[str(path)]
                del texts[path]
            else:
                own = texts[path] if path in texts else _read(path)
                texts[path], files[str(path)] = changes.apply(path, own, wanted)
        texts = _pending(texts)
        made = {str(folder) for path in texts for folder in path.parents if not folder.exists()}
        # The receipt comes first, so that an install which is cut short can be undone.
        receipt = Receipt(files, sorted(made.union(self._receipt.folders)))
        self._receipt_file.parent.mkdir(mode=0o700, exist_ok=True)
        write_private(self._receipt_file, msgspec.json.encode(receipt).decode())
        for path, text in texts.items():
            _write(path, text)
        return list(texts)

    def uninstall(self) -> list[Path]:
        """Gives the files that were edited since, and so differ from what they were."""
        texts = self._undone()
        edited = [
            path for path in texts if texts[path] and not self._receipt.files[str(path)].is_untouched(_read(path))
        ]
        for path, text in _pending(texts).items():
            _write(path, text)
        for folder in reversed(self._receipt.folders):
            with suppress(OSError):  # it is no longer empty
                Path(folder).rmdir()
        self._receipt_file.unlink()
        return edited

    def _is_current(self, path: Path, wanted: Wanted) -> bool:
        change = self._receipt.files.get(str(path))
        return changes.is_in_force(path, _read(path), wanted) and not (change and changes.has_leftovers(change, wanted))

    def _plan(self) -> Plan:
        site = Site(
            self.folder,
            self._environment,
            read=lambda path: self._own(path).table(),
            url_for=partial(global_url, self._home),
            own_compaction=not load_config(self._home.config_file).folds,
        )
        return self._planner.plan(site)

    def _undone(self) -> dict[Path, str | None]:
        files = {Path(name): change for name, change in self._receipt.files.items()}
        return {path: changes.undo(path, _read(path), change) for path, change in files.items()}

    def _own(self, path: Path) -> Document:
        """The file as it would be without us."""
        text, change = _read(path), self._receipt.files.get(str(path))
        return Document(path, (changes.undo(path, text, change) if change else text) or "")

    def _load_receipt(self) -> Receipt:
        try:
            return msgspec.json.decode(_read(self._receipt_file) or "{}", type=Receipt)
        except msgspec.DecodeError:
            raise UserError(
                f"{self._receipt_file} is damaged. Delete it, and take longthread's entries out of {self.folder}."
            ) from None


def _read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except (OSError, UnicodeDecodeError) as fault:
        raise UserError(f"Cannot read {path}: {fault}. Make it a readable UTF-8 file.") from None


def _pending(texts: dict[Path, str | None]) -> dict[Path, str | None]:
    pending = {path: text for path, text in texts.items() if text != _read(path)}
    for path in pending:
        if path.exists() and not os.access(path, os.W_OK):
            raise UserError(f"{path} is read-only, so nothing was changed. Make it writable, or use `longthread run`.")
    return pending


def _write(path: Path, text: str | None) -> None:
    try:
        if text is None:
            path.resolve().unlink()
        else:
            replace_file(path, text)
    except OSError as fault:
        raise UserError(f"Cannot write {path}: {fault.strerror}. Make its folder writable and run again.") from None
