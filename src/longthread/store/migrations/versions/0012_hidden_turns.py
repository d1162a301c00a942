"""The turns of the hidden tool loop."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_MINE = "owner_id = (SELECT longthread_user())"
_PRIVATE = f"""
ALTER TABLE hidden_turns ADD owner_id integer NOT NULL DEFAULT longthread_user();
ALTER TABLE hidden_turns ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON hidden_turns USING ({_MINE})
    WITH CHECK ({_MINE} AND EXISTS (SELECT FROM sessions s WHERE s.id = session_id));
GRANT SELECT, INSERT, UPDATE, DELETE ON hidden_turns TO longthread_member;
"""


def upgrade() -> None:
    op.create_table(
        "hidden_turns",
        sa.Column("session_id", sa.Text(), sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("key", sa.BigInteger(), primary_key=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
    op.create_index("hidden_turns_by_key", "hidden_turns", ["key"])
    if op.get_bind().dialect.name == "postgresql":
        op.execute(_PRIVATE)
