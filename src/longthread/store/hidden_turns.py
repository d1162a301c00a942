"""The tool calls and results that the proxy's tool loop hid from its client."""

from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import delete, select

from longthread.jsontext import JsonObject
from longthread.store.database import Database
from longthread.store.journal import batches
from longthread.store.packing import pack_value, unpack_value
from longthread.store.schema import hidden_turns, sessions
from longthread.store.sql import put


class HiddenTurns(Struct, frozen=True):
    """Stored as JSON, so a new field needs a default and none may be renamed."""

    earlier: list[JsonObject]  # the messages of every round but the last
    reply: list[JsonObject]
    results: dict[str, tuple[str, bool]]  # the text of each hidden call in `reply`, and whether it failed


def save_hidden_turns(database: Database, session_id: str, key: int, turns: HiddenTurns | None) -> None:
    """Store a reply's hidden turns. With none, remove those of an earlier try that ended in the same words."""
    with database.write(sync=False) as connection:
        if turns:
            put(connection, hidden_turns, {"session_id": session_id, "key": key}, {"body": pack_value(turns)})
        else:
            connection.execute(
                delete(hidden_turns).where(hidden_turns.c.session_id == session_id, hidden_turns.c.key == key)
            )


def find_hidden_turns(database: Database, project_id: int, keys: Sequence[int]) -> dict[int, HiddenTurns]:
    query = select(hidden_turns.c.key, hidden_turns.c.body).join(sessions).where(sessions.c.project_id == project_id)
    with database.read() as connection:
        rows = [
            row for batch in batches(keys) for row in connection.execute(query.where(hidden_turns.c.key.in_(batch)))
        ]
    return {key: unpack_value(body, HiddenTurns) for key, body in rows}
