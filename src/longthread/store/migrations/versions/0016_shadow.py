"""What a request would have been with folding, for shadow mode."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("requests", sa.Column("shadow_fold", sa.Integer(), nullable=True))
    op.add_column("requests", sa.Column("shadow_tokens", sa.Integer(), nullable=True))
    op.add_column("requests", sa.Column("shadow_cost", sa.Double(), nullable=True))
