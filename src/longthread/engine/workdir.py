"""The project of a request to the global URL, from the working directory that its agent states."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from xml.sax.saxutils import unescape

from sqlalchemy.exc import DBAPIError

from longthread.core.dialects.dialect import Dialect
from longthread.core.dialects.request import Request, split
from longthread.jsontext import as_objects, as_text
from longthread.store import projects, sessions
from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.projects import Checkout

_OPENING = 16  # messages
_REMEMBERED = 1024  # sessions, and folders

# Pi ends its prompt with the line, after the project's own instructions. The others state it before those.
_LAST_LINE = re.compile(r"^Current working directory: (.++)\s*+\Z", re.MULTILINE)
_ANY_LINE = re.compile(r"^[ \t]*(?:- )?(?:primary |current )?working directory: (.+)", re.MULTILINE | re.IGNORECASE)
# In the user's role only a block that the agent wrote counts. Other text may be pasted from anywhere.
_CODEX_BLOCK = re.compile(r"\s*<environment_context>(?>.*?<cwd>)(.+?)</cwd>", re.DOTALL)
_GEMINI_BLOCK = re.compile(r"<session_context>.*?\*\*Workspace Directories:\*\*\n +- ([^\n]+)", re.DOTALL)
_CLAUDE_BLOCK = re.compile(r"\s*<system-reminder>\s*# Environment\b")


class Locator:
    """Safe to call from several threads."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_hint: dict[str, Checkout] = {}
        self._register = lru_cache(_REMEMBERED)(lambda folder: projects.register_checkout(database, folder))

    def checkout_for(self, dialect: Dialect, body: bytes, hint: str) -> Checkout:
        """The request's checkout. A session that already has a project keeps it, and its body is then not read."""
        if checkout := self._by_hint.get(hint):
            return checkout
        with suppress(DBAPIError):  # the engine reports a failing store, and the request still goes through
            checkout = self._of_session(hint) or self._as_stated(dialect, body)
            if not checkout:
                return projects.unknown_checkout(self._database)
            if len(self._by_hint) >= _REMEMBERED:
                self._by_hint.clear()
            return self._by_hint.setdefault(hint, checkout) if hint else checkout
        return projects.NOWHERE

    def _of_session(self, hint: str) -> Checkout | None:
        named = sessions.sessions_named(self._database, hint) if hint else []
        folder = next((session.directory for session in named if session.directory), None)
        return projects.checkout_at(self._database, folder) if folder else None

    def _as_stated(self, dialect: Dialect, body: bytes) -> Checkout | None:
        request, _ = split(dialect, body)
        if request and not self._database.sees_code:  # then it is a folder that its user has registered, or none
            stated = storable(next(_statements(request), "").strip())
            return projects.checkout_at(self._database, stated) if stated else None
        folder = stated_directory(request) if request else None
        return self._current(self._register(folder)) if folder else None

    def _current(self, checkout: Checkout) -> Checkout:
        """Look the checkout up again, since a command may have found another repository in the folder."""
        with suppress(DBAPIError):
            return projects.find_checkout(self._database, checkout.id) or checkout
        return checkout


def stated_path(request: Request) -> str:
    """Where the agent says that it works, which may be on another machine. Empty if it does not say."""
    path = storable(next(_statements(request), "").strip())
    return path if path.startswith("/") or PureWindowsPath(path).is_absolute() else ""


def stated_directory(request: Request) -> Path | None:
    """The working directory that the agent states, if it is on this machine.

    Only the first statement counts, so that quoted text cannot take its place.
    """
    folder = Path(next(_statements(request), "").strip())
    return folder if folder.is_absolute() and os.path.isdir(folder) else None  # noqa: PTH112 (it never raises)


def _statements(request: Request) -> Iterator[str]:
    for name in request.dialect.prompt_fields:
        for text in request.dialect.prompt_texts(request.field(name)):
            yield from _in_prompt(text)
    for index in range(min(len(request), _OPENING)):
        item = request.item(index)
        if item.get("role") in ("system", "developer"):
            yield from _in_prompt(item.get("content"))
        elif item.get("role", "user") == "user":
            for text in _texts(request.dialect.blocks(item)):
                if found := _CODEX_BLOCK.match(text):
                    yield unescape(found[1], {"&quot;": '"', "&apos;": "'"})
                elif found := _GEMINI_BLOCK.match(text):
                    yield found[1]
                elif _CLAUDE_BLOCK.match(text):
                    yield from _in_prompt(text)


def _in_prompt(content: object) -> Iterator[str]:
    for text in _texts(content):
        if found := _LAST_LINE.search(text) or _ANY_LINE.search(text):
            yield found[1]


def _texts(content: object) -> list[str]:
    """A message's own texts. Tool results keep theirs under another key, and so are left out."""
    return [content] if isinstance(content, str) else [as_text(block.get("text")) for block in as_objects(content)]
