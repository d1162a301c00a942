"""What the dreamer keeps between runs."""

from sqlalchemy import Boolean, Column, Double, Index, Integer, PrimaryKeyConstraint, Table, Text

from longthread.store.schema.base import metadata, project_column, required

dream_tasks = Table(
    "dream_tasks",
    metadata,
    project_column(),
    required("task", Text),
    required("served_at", Double),  # the schedule's times up to here are dealt with
    required("ran_at", Double),
    required("outcome", Text),
    required("cursor", Text),
    required("pace", Double),  # seconds an item; 0 until it is measured
    required("model", Text),  # whose pace it is
    PrimaryKeyConstraint("project_id", "task"),
)

dream_marks = Table(
    "dream_marks",
    metadata,
    project_column(),
    required("task", Text),
    required("key", Text),
    required("stamp", Text),
    required("at", Double),
    required("failures", Integer),  # in a row; 0 once it is decided
    required("company", Integer),  # the size of the batch in which it last failed
    PrimaryKeyConstraint("project_id", "task", "key"),
)

# Changes to memories are in memory_changes.
dream_changes = Table(
    "dream_changes",
    metadata,
    Column("id", Integer, primary_key=True),
    project_column(),
    required("run", Text),
    required("task", Text),
    required("what", Text),
    required("reason", Text),
    required("way_back", Text),  # whatever the task needs to undo it
    required("undone", Boolean),
    Index("dream_changes_by_run", "project_id", "run"),
)
