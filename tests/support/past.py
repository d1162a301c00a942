"""Earlier sessions for the dreamer to learn from."""

import itertools
import json

from longthread.config.config import MemorySettings
from longthread.core.dialects import DIALECTS
from longthread.core.journal.tree import Node
from longthread.knowledge.history.opening_context import opening_context
from longthread.store import journal
from longthread.store.observations import add_observation
from longthread.store.sessions import Inheritance, Session, create_session, new_session_id

_refs, _roots = itertools.count(1), itertools.count(1)


def session(dreamer, *turns, hint="", fork_of=None):
    """Its id. The turns are the user's and the agent's by turns, each as text or as Anthropic's blocks."""
    checkout = dreamer.checkout
    new = Session(new_session_id(), checkout.project_id, checkout.path, hint, next(_roots), "test", "", None, 1, 1)
    create_session(dreamer.database, new, fork_of and Inheritance(fork_of, range(1, 100), ()))
    stored = []
    for ref, content in enumerate(turns, 1):
        raw = {"role": "user" if ref % 2 else "assistant", "content": content}
        message = DIALECTS["anthropic"].read(raw)
        node = Node(ref, ref - 1, message.identity(), message.gist(), not ref % 2, False)
        stored.append(journal.NewMessage(node, "anthropic", 1, json.dumps(raw).encode()))
    journal.append(dreamer.database, new.id, stored, len(turns))
    return new.id


def observe(dreamer, kind, text, session_id=None):
    """In a new session, unless one is given. Gives the session."""
    session_id = session_id or session(dreamer)
    with dreamer.database.write() as connection:
        add_observation(connection, kind, session_id, next(_refs), text)
    return session_id


def opening(dreamer):
    return opening_context(dreamer.database, dreamer.checkout, MemorySettings(), 2_000, with_files=True)


def prompt_of(request):
    return next(part.text for part in request.parts if part.role == "user")


def assert_told(request, *expected):
    """Each tool result of the request holds the words that are expected of it."""
    told = [part.text for part in request.parts if part.kind == "result"]
    assert [words if words in text else text for words, text in zip(expected, told, strict=True)] == list(expected)
