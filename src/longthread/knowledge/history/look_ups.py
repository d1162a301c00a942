"""How often a model has gone back for text, once folds began to take text out of its view."""

from typing import NamedTuple

from longthread.core.dialects.stored import message_of
from longthread.core.messages import Call
from longthread.core.own_tools import calls_only
from longthread.core.refs import Span
from longthread.knowledge.history.branch import Branch
from longthread.store import folds, journal

_LATEST = 1_000  # messages


class LookUps(NamedTuple):
    calls: int  # of ctx_expand and ctx_search
    messages: int  # among which they were counted


def count_look_ups(branch: Branch) -> LookUps | None:
    """In the latest messages since the branch's first fold. None if it has had none."""
    database, session_id = branch.database, branch.session.id
    first = next((fold for fold in folds.list_folds(database, session_id) if fold.through and fold.at in branch), None)
    if not first:
        return None
    refs = branch.within(Span(first.at + 1, branch.head))[-_LATEST:]
    messages = (message_of(stored) for stored in journal.read(database, session_id, refs) if b"ctx_" in stored.json)
    calls = (part for message in messages for part in message.parts if isinstance(part, Call))
    return LookUps(sum(calls_only(call, ("ctx_expand", "ctx_search")) for call in calls), len(refs))
