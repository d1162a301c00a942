"""The historian's progress: spans that failed, memories on their way, and the drafts of a rebuild."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select

from longthread.core.refs import Span
from longthread.store.controls import insert_summary
from longthread.store.database import Database
from longthread.store.packing import pack_value, storable, unpack_value
from longthread.store.schema import sessions, summaries
from longthread.store.schema.historian import failed_spans, memory_proposals, summary_drafts
from longthread.store.sql import put


class Failure(NamedTuple):
    attempts: int
    retry_at: float | None  # None once it has been given up
    cause: str


class Proposals(NamedTuple):
    summary: int
    run: str
    body: bytes


def list_failures(database: Database, session_id: str) -> dict[Span, Failure]:
    with database.read() as connection:
        rows = connection.execute(select(failed_spans).filter_by(session_id=session_id))
        return {Span(row.first, row.last): Failure(row.attempts, row.retry_at, row.cause) for row in rows}


def save_failure(database: Database, session_id: str, span: Span, failure: Failure) -> None:
    row = failure._replace(cause=storable(failure.cause))._asdict()
    with database.write() as connection:
        put(connection, failed_spans, {"session_id": session_id, **span._asdict()}, row)


def clear_failures(connection: Connection, session_id: str, span: Span | None = None) -> None:
    connection.execute(delete(failed_spans).filter_by(session_id=session_id, **span._asdict() if span else {}))


def summarised_since(connection: Connection, session_id: str, span: Span, revision: int) -> bool:
    same = select(summaries.c.number).filter_by(session_id=session_id, author="historian", **span._asdict())
    return bool(connection.scalar(same.where(summaries.c.number > revision).limit(1)))


def add_proposals(connection: Connection, session_id: str, proposals: Proposals) -> None:
    connection.execute(insert(memory_proposals).values(session_id=session_id, **proposals._asdict()))


def list_proposals(database: Database, session_id: str) -> list[Proposals]:
    query = select(memory_proposals).filter_by(session_id=session_id).order_by(memory_proposals.c.summary)
    with database.read() as connection:
        return [Proposals(row.summary, row.run, row.body) for row in connection.execute(query)]


def sessions_with_proposals(database: Database, project_id: int) -> list[str]:
    query = select(memory_proposals.c.session_id).join(sessions).where(sessions.c.project_id == project_id)
    with database.read() as connection:
        return list(connection.scalars(query.distinct()))


def remove_proposals(database: Database, session_id: str, summary: int) -> None:
    with database.write() as connection:
        connection.execute(delete(memory_proposals).filter_by(session_id=session_id, summary=summary))


def add_draft(database: Database, session_id: str, span: Span, text: str) -> None:
    newest = select(func.max(summary_drafts.c.number)).filter_by(session_id=session_id)
    with database.write("summaries", session_id) as connection:
        row = {"number": (connection.scalar(newest) or 0) + 1, "text": pack_value(text), **span._asdict()}
        connection.execute(insert(summary_drafts).values(session_id=session_id, **row))
        clear_failures(connection, session_id, span)


def list_drafts(database: Database, session_id: str) -> list[tuple[Span, str]]:
    with database.read() as connection:
        return _drafts(connection, session_id)


def adopt_drafts(database: Database, session_id: str, replaced: Collection[int]) -> int:
    """In one step, the drafts become summaries and the summaries with these numbers go."""
    with database.write("summaries", session_id) as connection:
        drafts = _drafts(connection, session_id)
        for number in replaced:
            connection.execute(delete(summaries).filter_by(session_id=session_id, number=number))
        for span, text in drafts:
            insert_summary(connection, session_id, "historian", span.last, span, text)
        connection.execute(delete(summary_drafts).filter_by(session_id=session_id))
    return len(drafts)


def _drafts(connection: Connection, session_id: str) -> list[tuple[Span, str]]:
    query = select(summary_drafts).filter_by(session_id=session_id).order_by(summary_drafts.c.number)
    return [(Span(row.first, row.last), unpack_value(row.text, str)) for row in connection.execute(query)]
