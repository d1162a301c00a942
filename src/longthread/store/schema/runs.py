"""Work done by background models, and what it cost."""

from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, Table, Text

from longthread.store.schema.base import metadata, required

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    required("role", Text),
    required("task", Text),
    Column("project_id", Integer, ForeignKey("projects.id", ondelete="CASCADE"), index=True),
    Column("session_id", Text, ForeignKey("sessions.id", ondelete="CASCADE"), index=True),
    required("pid", Integer),
    required("started_at", Double),
    required("updated_at", Double),
    required("deadline", Double),
    required("model", Text),  # the last one that was sent a request
    required("requests", Integer),
    required("input_tokens", BigInteger),
    required("output_tokens", BigInteger),
    required("dollars", Double),  # for the models whose price is known
    required("outcome", Text),
    required("cause", Text),
    required("result", Text),
    sqlite_autoincrement=True,  # an id is never used again, since changes to memories cite it
)

# Apart from the runs, so that deleting a session refunds nothing and a run can cross midnight.
daily_spend = Table(
    "daily_spend",
    metadata,
    Column("day", Text, primary_key=True),  # the local date
    required("tokens", BigInteger),
    required("dollars", Double),
)
