"""Taking `<private>` parts out of the copy of a session that another agent is handed."""

from sqlalchemy import Connection, delete, select, update

from longthread.core.dialects import DIALECTS
from longthread.jsontext import dumps, loads
from longthread.redaction import without_private
from longthread.store.packing import pack_message, pack_value, unpack_message, unpack_value
from longthread.store.schema import blocks, folds, messages, summaries, wishes


def remove_private_parts(connection: Connection, session_id: str) -> None:
    """If it had any, its folds and blocks go too, since they quote it. Its first request then folds it afresh."""
    bodies = {}
    query = select(messages.c.ref, messages.c.dialect, messages.c.body).where(messages.c.session_id == session_id)
    for ref, dialect, body in connection.execute(query):
        if b"private" in (json := unpack_message(body) or b"").lower():
            message = DIALECTS[dialect].read(item := loads(json))
            if (cleaned := _cleaned(item, pairs_only=bool(message.results or message.calls))) != item:
                bodies[ref] = pack_message(dumps(cleaned))
    for ref, body in bodies.items():
        connection.execute(update(messages).filter_by(session_id=session_id, ref=ref).values(body=body))
    had_any = bool(bodies)
    for table in wishes, summaries:
        for row in connection.execute(select(table).filter_by(session_id=session_id)).all():
            if (shown := without_private(text := unpack_value(row.text, str))) != text:
                own = update(table).filter_by(session_id=session_id, number=row.number)
                connection.execute(own.values(text=pack_value(shown)))
                had_any = True
    for table in (folds, blocks) if had_any else ():
        connection.execute(delete(table).filter_by(session_id=session_id))


def _cleaned(value: object, *, pairs_only: bool) -> object:
    if isinstance(value, dict):
        return {key: _cleaned(each, pairs_only=pairs_only) for key, each in value.items()}
    if isinstance(value, list):
        return [_cleaned(each, pairs_only=pairs_only) for each in value]
    return without_private(value, pairs_only=pairs_only) if isinstance(value, str) else value
