"""Memories and notes, and the marks by which a folder is known to belong to their project."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, LargeBinary, Table, Text

from longthread.store.schema.base import metadata, project_column, required

memories = Table(
    "memories",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", Integer, ForeignKey("projects.id", ondelete="CASCADE")),  # null: the user's, everywhere
    required("text", Text),
    required("fingerprint", Text),  # shared by duplicates; on a deleted memory it is the tombstone
    required("category", Text),
    required("importance", Integer),
    required("pinned", Boolean),
    required("shareable", Boolean),
    required("independent", Boolean),  # found to rest on no file
    required("status", Text),
    required("version", Integer),
    required("created_at", Double),
    required("updated_at", Double),
    required("sources", LargeBinary),
    required("anchors", LargeBinary),
    Column("origins", LargeBinary),  # null unless an agent has saved it in its own files
    Index("memories_by_project", "project_id", "status"),
    Index("memories_by_fingerprint", "fingerprint"),
    sqlite_autoincrement=True,
)

memory_changes = Table(
    "memory_changes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("memory_id", Integer, ForeignKey("memories.id", ondelete="CASCADE"), nullable=False),
    required("author", Text),
    required("reason", Text),
    Column("run", Text),
    Column("undoes", Integer),  # the id of an earlier change
    Column("before", LargeBinary),  # null if the change made the memory
    required("after", LargeBinary),
    Index("memory_changes_by_memory", "memory_id"),
    Index("memory_changes_by_run", "run"),
    sqlite_autoincrement=True,
)

notes = Table(
    "notes",
    metadata,
    Column("id", Integer, primary_key=True),
    project_column(),
    Column("session_id", Text, ForeignKey("sessions.id", ondelete="CASCADE")),
    required("text", Text),
    required("condition", Text),  # empty if there is none
    required("created_at", Double),
    Column("checked_at", Double),
    Column("met_at", Double),
    required("evidence", Text),  # why the condition was found to hold
    Column("closed_at", Double),
    sqlite_autoincrement=True,
)

project_marks = Table(
    "project_marks",
    metadata,
    Column("mark", Text, primary_key=True),
    project_column(),
)
