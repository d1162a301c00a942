"""The worker's queue, and what it keeps count of."""

from sqlalchemy import Column, Double, Integer, LargeBinary, Table, Text

from longthread.store.schema.base import metadata, required, session_column

jobs = Table(
    "jobs",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("subject", Text, primary_key=True),  # such as a session's id; empty for a job about everything
    required("asked", Integer),  # counts the requests for it, so that one made while it runs is not lost
    required("due_at", Double),  # while it runs: when its lease ends
    required("failures", Integer),
)

tallies = Table(
    "tallies",
    metadata,
    session_column(key=True),
    required("through", Integer),  # the last ref whose reads are counted
)

file_reads = Table(
    "file_reads",
    metadata,
    session_column(key=True),
    Column("path", Text, primary_key=True),  # from the root of the repository
    required("reads", Integer),
)

recaps = Table(
    "recaps",
    metadata,
    session_column(key=True),
    required("body", LargeBinary),
)
