"""Finding the session and branch from which a tool was called."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from longthread.core.dialects.stored import message_of
from longthread.core.messages import Call
from longthread.errors import UserError
from longthread.jsontext import JsonObject
from longthread.knowledge.history.branch import Branch
from longthread.store import journal
from longthread.store.database import Database
from longthread.store.sessions import Session, list_sessions, sessions_named

# Agents start a tool while its reply is still streaming, and a reply is journalled when it ends.
PATIENCE = 15.0  # seconds
_POLL = 0.1
_NEWEST_SESSIONS, _NEWEST_MESSAGES = 32, 48
_ABANDONED_AFTER = 900  # seconds; this long after a reply, only its id can claim a call in it
_STREAMING_FOR = 120  # seconds; a request that has had no reply for longer has most likely failed


@dataclass(frozen=True)
class Invocation:
    name: str
    arguments: JsonObject
    hint: str = ""  # the agent's own id for the session
    call_id: str = ""


def bind(database: Database, project_id: int, invocation: Invocation) -> Branch:
    deadline = time.monotonic() + PATIENCE
    while True:
        is_last_try = time.monotonic() >= deadline
        if invocation.hint:
            branch = _by_hint(database, project_id, invocation, is_last_try)
        else:
            branch = _by_call(database, project_id, invocation, is_last_try)
        if branch:
            return branch
        if is_last_try:
            raise UserError(
                "longthread cannot find this call in any of the project's sessions. Call the tool again, by itself. "
                "If that fails too, the agent is not going through longthread: start it with `longthread run`."
            )
        time.sleep(_POLL)


def bind_now(database: Database, project_id: int, invocation: Invocation) -> Branch:
    """Bind without waiting for the reply, for an agent that names its session and may never record one."""
    sessions = sessions_named(database, invocation.hint, project_id)
    if not sessions:
        raise UserError(f"The session {invocation.hint[:60]!r} has had no request yet. Send one before calling a tool.")
    # Where the API gives calls no id, a framework makes one up.
    callers = _callers(database, sessions, invocation) or _callers(database, sessions, replace(invocation, call_id=""))
    return _only(callers) if callers else Branch.used_last(database, sessions[0])


def _by_hint(database: Database, project_id: int, invocation: Invocation, is_last_try: bool) -> Branch | None:
    hint = invocation.hint
    sessions = sessions_named(database, hint, project_id) or sessions_named(database, hint)
    if not sessions:  # a session is stored before its first request goes out, so waiting would not help
        raise UserError(f"longthread has not seen the session {hint[:60]!r}. Start the agent with `longthread run`.")
    if invocation.call_id:  # it tells two branches apart, if the session was resumed twice
        if callers := _callers(database, sessions, invocation):
            return _only(callers)
        if not is_last_try:
            return None
    return Branch.used_last(database, sessions[0])


def _by_call(database: Database, project_id: int, invocation: Invocation, is_last_try: bool) -> Branch | None:
    sessions = list_sessions(database, project_id)[:_NEWEST_SESSIONS]
    if not (callers := _callers(database, sessions, invocation)):
        return None
    caller = _only(callers)
    # A reply that is still on its way may hold the same call, and be the true source of this one.
    others = (session for session in sessions if session.id != caller.session.id)
    if not (invocation.call_id or is_last_try) and any(_awaits_reply(database, session) for session in others):
        return None
    return caller


def _only(callers: list[Branch]) -> Branch:
    if len(callers) > 1:
        raise UserError(
            "More than one conversation in this project is waiting on this very call, so longthread cannot tell "
            "which is yours. Call the tool again in a moment, or with other arguments."
        )
    return callers[0]


def _callers(database: Database, sessions: list[Session], invocation: Invocation) -> list[Branch]:
    callers: list[Branch] = []
    for session in sessions:
        found: list[Branch] = []
        for stored, call in _pending_calls(database, session):
            branch = Branch(database, session, stored.ref)
            if _is_source(call, invocation) and (invocation.call_id or not _is_abandoned(branch, stored.created_at)):
                # One reply can make the same call twice, and is still one caller.
                found = [*(earlier for earlier in found if earlier.head not in branch), branch]
        callers += found
    return callers


def _pending_calls(database: Database, session: Session) -> Iterator[tuple[journal.StoredMessage, Call]]:
    newest = journal.newest_ref(database, session.id)
    waiting: dict[tuple[str, int], tuple[journal.StoredMessage, Call]] = {}
    parents: dict[int, int] = {}
    for stored in journal.read(database, session.id, range(max(newest - _NEWEST_MESSAGES, 0) + 1, newest + 1)):
        parents[stored.ref], message = stored.parent, message_of(stored)
        waiting.update(((call.id, stored.ref), (stored, call)) for call in message.calls)
        for result in message.results:
            ancestor = stored.parent
            while ancestor in parents and not waiting.pop((result.id, ancestor), None):
                ancestor = parents[ancestor]
    return iter(waiting.values())


def _is_source(call: Call, invocation: Invocation) -> bool:
    """Whether this call made the request. Agents prefix the tool's name, and Pi appends `|ITEM` to the call's id."""
    if not call.name.endswith(invocation.name):
        return False
    if invocation.call_id and call.id.startswith(f"{call.name}#"):  # Gemini's calls are numbered by us, not the agent
        return all(call.args.get(name) == value for name, value in invocation.arguments.items())
    if invocation.call_id:
        return call.id in (invocation.call_id, invocation.call_id.partition("|")[0])
    return call.args == invocation.arguments


def _is_abandoned(branch: Branch, called_at: float) -> bool:
    """Whether a branch is dead. A named session has one agent, but an unnamed one can hold several live chats."""
    if time.time() - called_at > _ABANDONED_AFTER:
        return True
    return bool(branch.session.hint) and branch.head not in Branch.used_last(branch.database, branch.session)


def _awaits_reply(database: Database, session: Session) -> bool:
    if time.time() - session.updated_at > _STREAMING_FOR:
        return False
    return any(message_of(stored).role != "assistant" for stored in journal.read(database, session.id, [session.tip]))
