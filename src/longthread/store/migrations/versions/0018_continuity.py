"""Who is in a session and where it was sent, its recap and hand-over, and the agent that saved a memory."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

_MINE = "owner_id = (SELECT longthread_user())"
_PRIVATE = f"""
ALTER TABLE recaps ADD owner_id integer NOT NULL DEFAULT longthread_user();
ALTER TABLE recaps ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON recaps USING ({_MINE})
    WITH CHECK ({_MINE} AND EXISTS (SELECT FROM sessions s WHERE s.id = session_id));
GRANT SELECT, INSERT, UPDATE, DELETE ON recaps TO longthread_member;
"""


def upgrade() -> None:
    for column in (
        sa.Column("role", sa.Text(), nullable=False, server_default="unknown"),
        sa.Column("least_exposure", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("most_exposure", sa.Integer(), nullable=False, server_default="2"),
        sa.Column("handed_over_at", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("own_root", sa.BigInteger(), nullable=False, server_default="0"),
    ):
        op.add_column("sessions", column)
    op.add_column("memories", sa.Column("origins", sa.LargeBinary(), nullable=True))
    op.create_table(
        "recaps",
        sa.Column("session_id", sa.Text(), sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute(_PRIVATE)
