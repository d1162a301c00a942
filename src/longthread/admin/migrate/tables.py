"""What becomes of each table. A test fails for one that is not named here."""

from typing import NamedTuple

from sqlalchemy import Table

from longthread.store.schema import dreams, historian, imports, journal, memory, runs, work


class Family(NamedTuple):
    """A row of `head` is copied once, in one transaction with the rows of `parts` that `link` to it."""

    noun: str
    head: Table
    progress: tuple[str, ...] = ()  # columns that grow when it is used on the server
    parts: tuple[Table, ...] = ()
    link: str = ""
    batch: int = 200  # heads in a transaction


# However a session goes on, these only gain rows.
LASTING = (journal.messages, journal.folds, journal.blocks)
# A worker changes these with no trace on their session.
VOLATILE = (
    *(work.tallies, work.file_reads, work.recaps),
    *(historian.memory_proposals, historian.failed_spans, historian.summary_drafts),
)
_OTHER_PARTS = (
    *(journal.wishes, journal.summaries, journal.views, journal.hidden_turns, journal.requests),
    *(historian.observations, imports.imports),
)

SESSIONS = Family(
    "session", journal.sessions, ("updated_at", "revision"), (*LASTING, *_OTHER_PARTS, *VOLATILE), "session_id", 1
)
MEMORIES = Family("memory", memory.memories, ("version",), (memory.memory_changes,), "memory_id")
FAMILIES = (
    SESSIONS,
    MEMORIES,
    Family("note", memory.notes, ("checked_at", "closed_at")),
    Family("run", runs.runs),
    Family("dreamer's change", dreams.dream_changes, ("undone",)),
)

# Their ids are cited elsewhere, so each gets its new one beforehand. With these columns an id names one row for good,
# even among the stores of a member's several machines.
RENUMBERED = {
    memory.memories: ("created_at",),
    memory.memory_changes: ("after",),
    memory.notes: ("created_at",),
    runs.runs: ("started_at",),
    historian.observations: ("created_at",),
    dreams.dream_changes: ("run",),
}
# Their ids only keep their order, and the server gives new ones.
UNNUMBERED = (journal.messages, journal.requests)

# Where the server has a row with the same key, that one stays.
MERGED = (
    *(journal.checkouts, memory.project_marks, journal.upstreams, journal.limits, imports.forgotten),
    *(imports.unrecorded, runs.daily_spend, dreams.dream_tasks, dreams.dream_marks),
)
MATCHED = (journal.projects,)
# They are about the old store's daemon and worker.
LEFT_BEHIND = (journal.problems, work.jobs)

# What a number is the id of, in the marks and changes of each of the dreamer's tasks.
DREAM_SUBJECTS = {
    **dict.fromkeys(("map-memories", "verify", "verify-broad", "classify-memories"), memory.memories),
    **dict.fromkeys(("curate", "refresh-primers"), memory.memories),
    **dict.fromkeys(("review-user-memories", "promote-primers"), historian.observations),
    "evaluate-smart-notes": memory.notes,
    **dict.fromkeys(("retrospective", "maintain-docs")),
}
