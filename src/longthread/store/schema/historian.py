"""What the historian keeps beside its summaries."""

from sqlalchemy import Column, Double, Integer, LargeBinary, Table, Text, UniqueConstraint

from longthread.store.schema.base import metadata, required, session_column

observations = Table(
    "observations",
    metadata,
    Column("id", Integer, primary_key=True),
    required("kind", Text),
    session_column(),
    required("ref", Integer),
    required("text", Text),
    required("created_at", Double),
    UniqueConstraint("session_id", "ref", "kind", "text", name="observations_by_ref"),
    sqlite_autoincrement=True,  # an id is never used again, so a reader can keep its place by one
)

# Committed with their summary, and deleted once they are memories.
memory_proposals = Table(
    "memory_proposals",
    metadata,
    session_column(key=True),
    Column("summary", Integer, primary_key=True),
    required("run", Text),
    required("body", LargeBinary),
)

failed_spans = Table(
    "failed_spans",
    metadata,
    session_column(key=True),
    Column("first", Integer, primary_key=True),
    Column("last", Integer, primary_key=True),
    required("attempts", Integer),
    Column("retry_at", Double),  # null once it has been given up
    required("cause", Text),
)

# The work of a rebuild that is not complete yet.
summary_drafts = Table(
    "summary_drafts",
    metadata,
    session_column(key=True),
    Column("number", Integer, primary_key=True),
    required("first", Integer),
    required("last", Integer),
    required("text", LargeBinary),
)
