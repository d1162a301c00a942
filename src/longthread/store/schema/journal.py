"""Projects, sessions, and all that the request path keeps."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from longthread.store.schema.base import WIDE_ID, metadata, project_column, required, session_column

projects = Table(
    "projects",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    required("name", Text),
)

checkouts = Table(
    "checkouts",
    metadata,
    Column("id", Text, primary_key=True),
    project_column(),
    required("path", Text),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    project_column(),
    required("directory", Text),
    required("hint", Text),  # the agent's own name for the session, if it gave one
    required("root", BigInteger),  # the gist of the first message
    required("agent", Text),
    required("title", Text),
    Column("forked_from", Text),
    required("created_at", Double),
    required("updated_at", Double),
    Column("revision", Integer, nullable=False, server_default="0"),  # counts changes to its controls and summaries
    Column("tip", Integer, nullable=False, server_default="0"),  # where the branch that was used last ends
    # It only orders: `updated_at`, or just past the project's others if the clock has been set back behind them.
    Column("recency", Double, nullable=False, server_default="0"),
    Column("epoch", Integer, nullable=False, server_default="0"),  # raised when a daemon must read it all again
    Column("role", Text, nullable=False, server_default="unknown"),  # or main, subagent or script
    # The least and the most `Exposure` of its requests. The defaults are for a provider that is not known.
    Column("least_exposure", Integer, nullable=False, server_default="0"),
    Column("most_exposure", Integer, nullable=False, server_default="2"),
    # After `run --from`: the last step that its agent's history lacks, and the root of that history.
    Column("handed_over_at", Integer, nullable=False, server_default="0"),
    Column("own_root", BigInteger, nullable=False, server_default="0"),
    Index("sessions_by_root", "project_id", "root"),
    Index("sessions_by_recency", "project_id", "recency"),
)

messages = Table(
    "messages",
    metadata,
    Column("id", WIDE_ID, primary_key=True),
    session_column(),
    required("ref", Integer),
    required("parent", Integer),
    required("identity", BigInteger),
    required("gist", BigInteger),
    required("reply", Boolean),
    required("aside", Boolean),
    required("dialect", Text),
    required("created_at", Double),
    required("body", LargeBinary),
    Column("rider", LargeBinary),  # what we add to the message in every view
    UniqueConstraint("session_id", "ref", name="messages_by_ref"),
    sqlite_autoincrement=True,
)

folds = Table(
    "folds",
    metadata,
    session_column(key=True),
    Column("number", Integer, primary_key=True),
    required("at", Integer),
    required("through", Integer),
    required("newest", Integer),  # the session's last ref at the time; older branches keep the view they had
    required("cause", Text),
    required("tokens_before", Integer),
    required("tokens_after", Integer),
    required("created_at", Double),
    required("body", LargeBinary),
)

blocks = Table(
    "blocks",
    metadata,
    session_column(key=True),
    Column("number", Integer, primary_key=True),
    required("first", Integer),
    required("last", Integer),
    required("body", LargeBinary),
)

wishes = Table(  # controls: pins, pauses, and requests to fold or reduce
    "wishes",
    metadata,
    session_column(key=True),
    Column("number", Integer, primary_key=True),
    required("kind", Text),
    required("at", Integer),
    required("first", Integer),
    required("last", Integer),
    required("text", LargeBinary),
)

summaries = Table(
    "summaries",
    metadata,
    session_column(key=True),
    Column("number", Integer, primary_key=True),
    required("author", Text),
    required("at", Integer),
    required("first", Integer),
    required("last", Integer),
    required("text", LargeBinary),
)

views = Table(
    "views",
    metadata,
    session_column(key=True),
    required("dialect", Text),
    required("body", LargeBinary),
)

hidden_turns = Table(
    "hidden_turns",
    metadata,
    session_column(key=True),
    Column("key", BigInteger, primary_key=True),  # a hash of the conversation as its client has it
    required("body", LargeBinary),
    Index("hidden_turns_by_key", "key"),
)

requests = Table(
    "requests",
    metadata,
    Column("id", WIDE_ID, primary_key=True),
    session_column(),
    required("head", Integer),
    required("fold", Integer),
    required("created_at", Double),
    required("model", Text),
    required("setup", BigInteger),  # a hash of the model, prompt and tools
    required("window", Integer),
    required("history_estimate", Integer),
    required("view_estimate", Integer),
    required("measured", Boolean),  # false if the provider gave no usage, and the counts are estimates
    required("input", Integer),
    required("read", Integer),
    required("written", Integer),
    required("output", Integer),
    required("cost", Double),  # of the input, in uncached tokens
    required("baseline_tokens", Integer),
    required("baseline_cost", Double),
    Column("dollars_per_token", Double),
    Column("miss", Text),  # why the provider's cache did not serve it
    Column("difference", LargeBinary),  # from the view before
    # Only in shadow mode: the head at which it would last have folded, or 0, and then its `input` and `cost`.
    Column("shadow_fold", Integer),
    Column("shadow_tokens", Integer),
    Column("shadow_cost", Double),
    Index("requests_by_session", "session_id", "id"),
)

limits = Table(
    "limits",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("tokens", Integer),
    Column("bytes", Integer),
    required("learned_at", Double),
    Column("demands_reasoning", Boolean, nullable=False, server_default=false()),
)

upstreams = Table(
    "upstreams",
    metadata,
    Column("name", Text, primary_key=True),
    required("url", Text),
)

problems = Table(
    "problems",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("session_id", Text, ForeignKey("sessions.id", ondelete="CASCADE")),
    required("created_at", Double),
    required("text", Text),
)
