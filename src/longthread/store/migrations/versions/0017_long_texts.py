"""A team's sessions with a very long message are indexed again, this time with its middle."""

from alembic import op

revision = "0017"
down_revision = "0016"

_FORGET_SHORTENED = """
WITH shortened AS (
    DELETE FROM search_sessions WHERE session_id IN (
        SELECT session_id FROM search_places JOIN search_passages ON search_passages.id = passage
        WHERE kind = 'message' AND strpos(text, '[…]') > 0
    ) RETURNING session_id
)
DELETE FROM search_places WHERE session_id IN (SELECT session_id FROM shortened)
"""


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":  # an index in a file has a format of its own
        op.execute(_FORGET_SHORTENED)
