"""Remembering that a model demands its reasoning back."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("limits", sa.Column("demands_reasoning", sa.Boolean(), nullable=False, server_default=sa.false()))
