"""The causes of cache misses."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("requests", sa.Column("miss", sa.Text(), nullable=True))
    op.add_column("requests", sa.Column("difference", sa.LargeBinary(), nullable=True))
