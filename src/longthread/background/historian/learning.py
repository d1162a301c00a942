"""Committing a summary together with what was learned from its span."""

import time
from contextlib import suppress

from longthread.background.historian.proposals import Proposal
from longthread.background.historian.writing import Written
from longthread.core.folding.controls import Summary
from longthread.core.refs import Span
from longthread.errors import UserError
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.redaction import redact
from longthread.store import historian as progress
from longthread.store import jobs
from longthread.store.controls import insert_summary
from longthread.store.database import Database
from longthread.store.memories import Cause, Source
from longthread.store.observations import add_observation
from longthread.store.packing import pack_value, unpack_value
from longthread.store.projects import checkout_here
from longthread.store.sessions import Session


def commit(
    database: Database, session: Session, span: Span, written: Written, run_id: int
) -> tuple[Summary, int] | None:
    """The summary and the number of observations, or None if another process has done the span meanwhile."""
    drafts, observed = [], 0
    with database.write("summaries", session.id) as connection:
        if progress.summarised_since(connection, session.id, span, session.revision):
            return None
        number = insert_summary(connection, session.id, "historian", span.last, span, written.summary)
        progress.clear_failures(connection, session.id, span)
        for proposal in written.proposals if session.directory else ():  # without a folder there is no project
            if proposal.kind == "habit" or proposal.kind == "question":
                add_observation(connection, proposal.kind, session.id, proposal.source, redact(proposal.text))
                observed += 1
            else:
                drafts.append(_draft(session, proposal))
        if drafts:
            proposals = progress.Proposals(number, f"historian-{run_id}", pack_value(drafts))
            progress.add_proposals(connection, session.id, proposals)
    return Summary(number, "historian", span.last, span.first, span.last, written.summary), observed


def deliver_memories(database: Database, session: Session) -> int:
    """Gives how many are new. Anchoring reads files, so it is kept out of the commit; to repeat it changes nothing."""
    if not (waiting := progress.list_proposals(database, session.id)):
        return 0
    if not (checkout := checkout_here(database, session.project_id, session.directory)):
        jobs.enqueue(database, "checkout", str(session.project_id), time.time())
        return 0
    added = 0
    for proposals in waiting:
        for draft in unpack_value(proposals.body, list[Draft]):
            with suppress(UserError):  # memory has rules of its own, and one refusal must not cost the rest
                (result,) = add_memories(database, checkout, [draft], Cause("historian", run=proposals.run))
                added += result.outcome == "added"
        progress.remove_proposals(database, session.id, proposals.summary)
    return added


def _draft(session: Session, proposal: Proposal) -> Draft:
    return Draft(
        redact(proposal.text),
        category="rules" if proposal.kind in ("rule", "preference") else proposal.kind,
        importance=proposal.importance,
        scope="user" if proposal.kind == "preference" else None,
        sources=(Source(session.id, proposal.source),),
    )
