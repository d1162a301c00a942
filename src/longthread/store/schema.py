"""The tables as they are now. A change here needs a migration; a test compares the two."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _project() -> Column[Any]:
    return Column("project_id", Integer, ForeignKey("projects.id", ondelete="CASCADE"), nullable=False)


def _session(*, key: bool = False) -> Column[Any]:
    return Column("session_id", Text, ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False, primary_key=key)


projects = Table(
    "projects",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    _required("name", Text),
)

checkouts = Table(
    "checkouts",
    metadata,
    Column("id", Text, primary_key=True),
    _project(),
    _required("path", Text),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    _project(),
    _required("directory", Text),
    _required("hint", Text),  # the agent's own name for the session, if it gave one
    _required("root", BigInteger),  # the gist of the first message
    _required("agent", Text),
    _required("title", Text),
    Column("forked_from", Text),
    _required("created_at", Double),
    _required("updated_at", Double),
    Column("revision", Integer, nullable=False, server_default="0"),  # counts changes to its wishes and summaries
    Column("tip", Integer, nullable=False, server_default="0"),  # where the branch that was used last ends
    Index("sessions_by_root", "project_id", "root"),
)

messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    _session(),
    _required("ref", Integer),
    _required("parent", Integer),
    _required("identity", BigInteger),
    _required("gist", BigInteger),
    _required("reply", Boolean),
    _required("aside", Boolean),
    _required("dialect", Text),
    _required("created_at", Double),
    _required("body", LargeBinary),
    Column("rider", LargeBinary),  # what we add to the message in every view
    UniqueConstraint("session_id", "ref", name="messages_by_ref"),
    sqlite_autoincrement=True,
)

folds = Table(
    "folds",
    metadata,
    _session(key=True),
    Column("number", Integer, primary_key=True),
    _required("at", Integer),
    _required("through", Integer),
    _required("newest", Integer),  # the session's last ref at the time; older branches keep the view they had
    _required("cause", Text),
    _required("tokens_before", Integer),
    _required("tokens_after", Integer),
    _required("created_at", Double),
    _required("body", LargeBinary),
)

blocks = Table(
    "blocks",
    metadata,
    _session(key=True),
    Column("number", Integer, primary_key=True),
    _required("first", Integer),
    _required("last", Integer),
    _required("body", LargeBinary),
)

wishes = Table(
    "wishes",
    metadata,
    _session(key=True),
    Column("number", Integer, primary_key=True),
    _required("kind", Text),
    _required("at", Integer),
    _required("first", Integer),
    _required("last", Integer),
    _required("text", LargeBinary),
)

summaries = Table(
    "summaries",
    metadata,
    _session(key=True),
    Column("number", Integer, primary_key=True),
    _required("author", Text),
    _required("at", Integer),
    _required("first", Integer),
    _required("last", Integer),
    _required("text", LargeBinary),
)

views = Table(
    "views",
    metadata,
    _session(key=True),
    _required("dialect", Text),
    _required("body", LargeBinary),
)

requests = Table(
    "requests",
    metadata,
    Column("id", Integer, primary_key=True),
    _session(),
    _required("head", Integer),
    _required("fold", Integer),
    _required("created_at", Double),
    _required("model", Text),
    _required("setup", BigInteger),  # a hash of the model, prompt and tools
    _required("window", Integer),
    _required("history_estimate", Integer),
    _required("view_estimate", Integer),
    _required("measured", Boolean),  # false if the provider gave no usage, and the counts are estimates
    _required("input", Integer),
    _required("read", Integer),
    _required("written", Integer),
    _required("output", Integer),
    _required("cost", Double),  # of the input, in uncached tokens
    _required("baseline_tokens", Integer),
    _required("baseline_cost", Double),
    Column("dollars_per_token", Double),
    Index("requests_by_session", "session_id", "id"),
)

limits = Table(
    "limits",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("tokens", Integer),
    Column("bytes", Integer),
    _required("learned_at", Double),
)

upstreams = Table(
    "upstreams",
    metadata,
    Column("name", Text, primary_key=True),
    _required("url", Text),
)

problems = Table(
    "problems",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("session_id", Text, ForeignKey("sessions.id", ondelete="CASCADE")),
    _required("created_at", Double),
    _required("text", Text),
)
