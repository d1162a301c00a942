"""The library's front door. Everything public here is released, and listed in docs/library.md."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args

import httpx2
from filelock import FileLock, Timeout

from longthread.core.agents.headers import Caller
from longthread.core.dialects import DIALECTS
from longthread.core.dialects.dialect import Dialect
from longthread.engine.tools.binding import Invocation, bind_now
from longthread.engine.tools.offer import tools_in
from longthread.engine.tools.table import run_tool
from longthread.errors import UserError
from longthread.jsontext import JsonObject, loads
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.changes import USER
from longthread.knowledge.memory.draft import Draft
from longthread.knowledge.memory.standing import active_memories, standings
from longthread.knowledge.search.filters import Filters
from longthread.library.clients import AsyncClient, Client, NewCall
from longthread.library.results import Hit, Kind, Memory, ToolResult
from longthread.library.runtime import shared_runtime
from longthread.library.sdk_call import SdkCall
from longthread.library.view import View, prepare_view
from longthread.store.memories import Cause
from longthread.store.memories import Memory as StoredMemory
from longthread.store.projects import register_checkout

DialectName = Literal["anthropic", "chat", "responses", "gemini"]

_LONGEST_NAME = 200


class Session:
    """One conversation in a project. The same name and history resume it, in any process.

    It is cheap to make, safe to share between threads, and needs no closing. With `recent_work` it is treated as a
    coding agent's: it opens with the last few sessions in its folder, and is among them for the next.
    """

    def __init__(self, name: str, project: str | os.PathLike[str] = ".", *, recent_work: bool = False) -> None:
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
            raise UserError(f"A session's name must be one line of text, of 1 to {_LONGEST_NAME} characters.")
        _check_type("project", project, str | os.PathLike, "a folder's path")
        if not os.path.isdir(folder := os.path.expanduser(Path(project))):  # noqa: PTH111, PTH112 (these never raise)
            raise UserError(f"There is no folder {folder!r}. Give the project's folder as `project`.")
        self._name, self._runtime = name, shared_runtime()
        self._caller = Caller(name, "python", role="main" if recent_work else "script")
        self._database = self._runtime.database
        with self._runtime.faults_explained():
            self._checkout = register_checkout(self._database, Path(folder))

    def __repr__(self) -> str:
        return f"Session({self._name!r}, {self._checkout.path!r})"

    def http_client(self, **options: Any) -> httpx2.Client:
        """A client for an SDK, which folds, retries and records each request. The options are `httpx2.Client`'s."""
        return Client(self._calls(), options)

    def async_http_client(self, **options: Any) -> httpx2.AsyncClient:
        """The same for asyncio. It keeps longthread's work off the event loop."""
        return AsyncClient(self._calls(), options)

    def prepare(self, dialect: DialectName, /, **arguments: Any) -> View:
        """Store the new messages among the keyword arguments of an SDK call, and give those to send instead."""
        return prepare_view(self._runtime, self._checkout, self._caller, _dialect(dialect), arguments)

    def tools(self, dialect: DialectName) -> list[Any]:
        """The `ctx_*` tools, as entries for a request's `tools`."""
        return tools_in(_dialect(dialect).name)

    def call_tool(self, name: str, arguments: Mapping[str, Any] | str | None, call_id: str | None = None) -> ToolResult:
        """Run the model's call. Its arguments may still be JSON text. A mistake in it is a result, with `is_error`."""
        _check_type("name", name, str, "the tool's name")
        _check_type("call_id", call_id, str | None, "text")
        if (parsed := _parsed(arguments)) is None:
            return ToolResult(text="The arguments must be one JSON object.", is_error=True, images=())
        with self._runtime.faults_explained():
            invocation = Invocation(name, parsed, self._name, call_id or "")
            output = run_tool(bind_now(self._database, self._checkout.project_id, invocation), name, parsed)
        images = tuple(f"data:{image.media_type};base64,{image.data}" for image in output.images)
        return ToolResult(text=output.text, is_error=output.is_error, images=images)

    def remember(self, text: str, *, files: Iterable[str] = ()) -> Memory:
        """Keep a fact for every session of the project. It rests on `files`, and on the code that it names."""
        _check_type("text", text, str, "text")
        _check_type("files", files, Iterable | os.PathLike, "a list of paths")
        draft = Draft(text, files=(str(files),) if isinstance(files, str | os.PathLike) else tuple(map(str, files)))
        with self._runtime.faults_explained():
            (added,) = add_memories(self._database, self._checkout, [draft], Cause(USER))
        return self._as_they_stand([added.memory])[0]

    def memories(self) -> list[Memory]:
        """The project's and the user's, best first."""
        with self._runtime.faults_explained():
            return self._as_they_stand(active_memories(self._database, self._checkout))

    def search(self, query: str, *, kind: Kind | None = None, limit: int = 10) -> list[Hit]:
        """The best matches among the project's messages, blocks, memories, notes and commits."""
        from longthread.knowledge.search.searcher import search  # it loads numpy

        _check_type("query", query, str, "text")
        _check_type("limit", limit, int, "a whole number")
        if kind is not None and kind not in get_args(Kind):
            raise UserError(f"There is no kind {kind!r}. Use {', '.join(get_args(Kind))}.")
        if limit < 1:
            raise UserError("`limit` must be at least 1.")
        with self._runtime.faults_explained():
            filters = Filters([kind] if kind else [])
            hits = search(self._runtime.home, self._database, self._checkout, query, filters, limit).hits
        return [
            Hit(kind=hit.kind, session=hit.session, ref=hit.ref, text=hit.text, score=hit.score, caveat=hit.caveat)
            for hit in hits
        ]

    def catch_up(self) -> None:
        """Do the background work that is due, for every project: indexing, and the jobs of a configured model.

        It returns at once if a daemon's worker or another call is at it already.
        """
        from longthread.background.worker.handlers import HANDLERS
        from longthread.background.worker.loop import work_until_idle

        home = self._runtime.home
        try:
            turn = FileLock(home.data / "worker.lock", mode=0o600).acquire(timeout=0)
        except Timeout:
            return
        with turn, self._runtime.faults_explained():
            work_until_idle(home, self._database, HANDLERS, idle_seconds=0)

    def _calls(self) -> NewCall:
        return partial(SdkCall, self._runtime, self._checkout, self._caller)

    def _as_they_stand(self, stored: Iterable[StoredMemory]) -> list[Memory]:
        return [
            Memory(
                id=each.memory.id,
                text=each.memory.text,
                state=each.state,
                files=tuple(each.files),
                checked=not each.unchecked,
            )
            for each in standings(self._checkout, stored)
        ]


def _check_type(name: str, value: object, kind: type | UnionType, wanted: str) -> None:
    if not isinstance(value, kind):
        raise UserError(f"`{name}` must be {wanted}, not a {type(value).__name__}.")


def _dialect(name: str) -> Dialect:
    if name not in get_args(DialectName):
        raise UserError(f"There is no dialect {name!r}. Use {', '.join(DIALECTS)}.")
    return DIALECTS[name]


def _parsed(arguments: Mapping[str, Any] | str | None) -> JsonObject | None:
    try:
        value = loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments or {}
    except (ValueError, RecursionError):
        return None
    return dict(value) if isinstance(value, Mapping) else None
