"""What only a team's store has. There, each table of the others also has an `owner_id`, which the server fills in."""

from sqlalchemy import Boolean, Column, Double, Integer, LargeBinary, MetaData, Table, Text, column, table

from longthread.store.schema.base import required
from longthread.store.schema.memory import memories, memory_changes
from longthread.store.schema.work import jobs

metadata = MetaData()

users = Table(
    "users",
    metadata,
    Column("id", Integer, primary_key=True),
    required("name", Text),
    Column("revoked_at", Double),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    required("user_id", Integer),
    required("digest", LargeBinary),  # SHA-256
    required("created_at", Double),
)

# The projects in which a user works. Until one is granted, they work in it alone.
memberships = Table(
    "memberships",
    metadata,
    Column("user_id", Integer, primary_key=True),
    Column("project_id", Integer, primary_key=True),
    required("granted", Boolean),
)

# The first commits and origins by which a project is known on every machine.
lineages = Table(
    "lineages",
    metadata,
    Column("mark", Text, primary_key=True),
    required("project_id", Integer),
)

# Of common changes. A reason may quote a session, so it stays with its author.
change_reasons = Table(
    "change_reasons",
    metadata,
    Column("change_id", Integer, primary_key=True),
    required("reason", Text),
)

# Tables of both stores, with the columns that they have only here.
owned_jobs, owned_memories, owned_changes = (
    table(both.name, *(column(each.name, each.type) for each in both.c), column("owner_id", Integer), *more)
    for both, more in (
        (jobs, ()),
        (memories, (column("common", Boolean),)),
        (memory_changes, (column("common", Boolean),)),
    )
)
