"""What is not to be recorded, a way to tell daemons that a session was rewritten, and splitting a team's projects."""

import sqlalchemy as sa
from alembic import op

from longthread.redaction import shareable

revision = "0015"
down_revision = "0014"

_MINE = "owner_id = (SELECT longthread_user())"
_DEFINER = "LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, public, pg_temp"
_TEAM = f"""
ALTER TABLE unrecorded ADD owner_id integer NOT NULL DEFAULT longthread_user();
ALTER TABLE unrecorded DROP CONSTRAINT unrecorded_pkey, ADD PRIMARY KEY (owner_id, project_id, hint);
ALTER TABLE unrecorded ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON unrecorded USING ({_MINE})
    WITH CHECK ({_MINE} AND project_id IN (SELECT project_id FROM memberships));
GRANT SELECT, INSERT, UPDATE, DELETE ON unrecorded TO longthread_member;

-- Only while a project is one user's own may that user say which repository it is not.
CREATE FUNCTION longthread_unmark(project integer, marks text[]) RETURNS void {_DEFINER} AS $$
    DELETE FROM lineages WHERE project_id = project AND mark = ANY (marks) AND mark <> 'unknown'
    AND (SELECT bool_and(user_id = longthread_user() AND NOT granted) FROM memberships WHERE project_id = project)
$$;

CREATE FUNCTION longthread_rename(project integer, title text) RETURNS boolean {_DEFINER} AS $$
    UPDATE projects SET name = title WHERE id = project AND key <> 'unknown' AND (
        SELECT bool_and(user_id = longthread_user()) OR bool_or(user_id = longthread_user() AND granted)
        FROM memberships WHERE project_id = project
    ) RETURNING true
$$;
"""


def upgrade() -> None:
    op.add_column("sessions", sa.Column("epoch", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "unrecorded",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("hint", sa.Text(), primary_key=True),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute(_TEAM)
    _redact_titles(op.get_bind())


def _redact_titles(connection: sa.Connection) -> None:
    """They were cut from the first message as it came."""
    change = sa.text("UPDATE sessions SET title = :title WHERE id = :id")
    for session_id, title in connection.execute(sa.text("SELECT id, title FROM sessions")).all():
        if (clean := shareable(title)) != title:
            connection.execute(change, {"title": clean, "id": session_id})
