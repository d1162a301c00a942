"""An order of a project's sessions that holds when the clock is set back."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("recency", sa.Double(), nullable=False, server_default="0"))
    op.execute("UPDATE sessions SET recency = updated_at")
    op.create_index("sessions_by_recency", "sessions", ["project_id", "recency"])
