"""The tables as they are now. A change needs a migration; a test compares the two."""

from longthread.store.schema import dreams, historian, imports, memory, runs, work
from longthread.store.schema.base import metadata
from longthread.store.schema.journal import (
    blocks,
    checkouts,
    folds,
    hidden_turns,
    limits,
    messages,
    problems,
    projects,
    requests,
    sessions,
    summaries,
    upstreams,
    views,
    wishes,
)

__all__ = [
    "blocks",
    "checkouts",
    "dreams",
    "folds",
    "hidden_turns",
    "historian",
    "imports",
    "limits",
    "memory",
    "messages",
    "metadata",
    "problems",
    "projects",
    "requests",
    "runs",
    "sessions",
    "summaries",
    "upstreams",
    "views",
    "wishes",
    "work",
]
