"""What `import` has brought in, and what it must not bring in or back."""

from sqlalchemy import Column, ForeignKey, Integer, Table, Text

from longthread.store.schema.base import metadata, required, session_column

imports = Table(
    "imports",
    metadata,
    session_column(key=True),
    required("version", Text),  # of the transcript; empty while an import of it is unfinished
    required("newest", Integer),  # the last ref that an import gave; a later one is the daemon's
)

forgotten = Table(
    "forgotten",
    metadata,
    Column("hint", Text, primary_key=True),  # the agent's own id of a session that was purged
)

unrecorded = Table(
    "unrecorded",
    metadata,
    Column("project_id", Integer, ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
    Column("hint", Text, primary_key=True),  # the agent's own id of a session; empty for the whole project
)
