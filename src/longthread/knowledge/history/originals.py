"""Messages and blocks, exactly as they were stored."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from sqlalchemy.exc import DBAPIError, OperationalError

from longthread.core.dialects.stored import message_of
from longthread.core.folding.blocks import Block
from longthread.core.folding.head import render_block
from longthread.core.messages import Context, Message, Text, plain_text
from longthread.core.refs import BlockRef, Span, list_refs, parse_ref, ref_name
from longthread.errors import UserError
from longthread.jsontext import dumps
from longthread.knowledge.history.branch import Branch
from longthread.redaction import without_private
from longthread.store import folds, journal
from longthread.store.controls import list_summaries
from longthread.store.database import Database
from longthread.store.journal import StoredMessage

_TextOf = Callable[[Message], str]


def export_lines(database: Database, session_id: str) -> Iterator[bytes]:
    """One JSON object for each readable message of every branch. If others are damaged, it ends in an error."""
    lost: list[int] = []
    for stored in _readable(database, session_id, range(1, journal.newest_ref(database, session_id) + 1), lost):
        parent = ref_name(stored.parent) if stored.parent else None
        facts = {"ref": ref_name(stored.ref), "parent": parent, "dialect": stored.dialect, "time": stored.created_at}
        # In JSON a raw line break can only be layout, so taking it out changes no value.
        yield b'%s,"message":%s}\n' % (dumps(facts)[:-1], re.sub(rb"[\r\n]\s*", b"", stored.json))
    if lost:
        raise _damaged(lost)


def _readable(database: Database, session_id: str, refs: Sequence[int], lost: list[int]) -> Iterator[StoredMessage]:
    """The messages that can be read; the others are added to `lost`.

    One bad page fails a whole query, so the query is then repeated for each message.
    """
    for batch in journal.batches(refs):
        done = 0
        with suppress(DBAPIError):
            for stored in journal.read(database, session_id, batch):
                done = stored.ref
                yield from _unless_lost(stored, lost)
            continue
        for ref in (ref for ref in batch if ref > done):
            try:
                for stored in journal.read(database, session_id, [ref]):
                    yield from _unless_lost(stored, lost)
            except OperationalError:  # the store is away, which is no damage
                raise
            except DBAPIError:
                lost.append(ref)


def _unless_lost(stored: StoredMessage, lost: list[int]) -> Iterator[StoredMessage]:
    if stored.is_lost:
        lost.append(stored.ref)
    else:
        yield stored


def _damaged(refs: Sequence[int]) -> UserError:
    return UserError(f"Damaged in the store, and so left out: {list_refs(refs)}. See `longthread doctor`.")


def expand(database: Database, session_id: str, ref: str) -> Iterator[str]:
    """A message's text, a range of messages, or the tier below a block."""
    target = parse_ref(ref)
    if isinstance(target, BlockRef):
        return _open_block(database, session_id, _find_block(database, session_id, target))
    newest = journal.newest_ref(database, session_id)
    first = next(journal.read(database, session_id, [target.first]), None) if target.last <= newest else None
    if first is None and (target.first == target.last or not 1 <= target.first <= target.last <= newest):
        raise UserError(f"Session {session_id} has no {target}. Its refs run from {ref_name(1)} to {ref_name(newest)}.")
    if first and target.first == target.last:
        if first.is_lost:
            raise _damaged([first.ref])
        return iter([plain_text(message_of(first))])
    return _listing(database, session_id, range(target.first, target.last + 1))


def expand_on(branch: Branch, target: Span | BlockRef, *, is_own: bool = True) -> Iterator[str]:
    """The same for an agent, which sees nothing of other branches, and nothing private of a session not its own."""
    text_of = plain_text if is_own else _public_text
    if isinstance(target, BlockRef):
        return _open_block(branch.database, branch.session.id, branch.block(target), text_of, skips_preamble=True)
    if target.first != target.last:
        return _listing(branch.database, branch.session.id, branch.resolve(target), text_of)
    refs = [target.first] if branch.has_aside(target.first) else branch.resolve(target)
    return (text_of(entry.message) for entry in branch.entries(refs))


def _public_text(message: Message) -> str:
    parts = tuple(Text(without_private(part.text)) if isinstance(part, Text) else part for part in message.parts)
    return without_private(plain_text(Message(message.role, parts)), pairs_only=True)


def _find_block(database: Database, session_id: str, target: BlockRef) -> Block:
    newest = folds.newest_block(database, session_id)
    if not (block := folds.find_block(database, session_id, target.number) if target.number <= newest else None):
        known = f"Its blocks run from b1 to b{newest}" if newest else "Nothing in it has been folded yet"
        raise UserError(f"Session {session_id} has no block {target}. {known}.")
    return block


def _open_block(
    database: Database, session_id: str, block: Block, text_of: _TextOf = plain_text, *, skips_preamble: bool = False
) -> Iterator[str]:
    if block.children:
        children = (folds.find_block(database, session_id, number) for number in block.children)
        # One that is tied to a later message may belong to another branch.
        late = [summary for summary in list_summaries(database, session_id) if summary.at == summary.last]
        texts = (render_block(child.with_latest(late)) + "\n" for child in children if child)
        return texts if text_of is plain_text else (without_private(text, pairs_only=True) for text in texts)
    tree = journal.load_tree(database, session_id)
    refs = tree.branch(block.last, block.first - 1)
    is_first = not any(map(tree.is_reply, islice(tree.lineage(refs[0]), 1, None)))
    return _listing(database, session_id, refs, text_of, skips_preamble=skips_preamble and is_first)


def _listing(
    database: Database,
    session_id: str,
    refs: Sequence[int],
    text_of: _TextOf = plain_text,
    *,
    skips_preamble: bool = False,
) -> Iterator[str]:
    """The preamble is what the agent put before the first reply. Its model has that in every view."""
    for stored in journal.read(database, session_id, refs):
        message = message_of(stored)
        text = text_of(message)
        if skips_preamble := skips_preamble and message.role != "assistant":
            rest = [part for part in message.parts if message.role == "user" and not isinstance(part, Context)]
            if len(rest) < len(message.parts):
                gap = f"[longthread: the agent's instructions are left out; {ref_name(stored.ref)} has them]"
                text = f"{gap}\n{text_of(Message(message.role, tuple(rest)))}".rstrip()
        yield f"--- {ref_name(stored.ref)} {message.speaker}\n{text}\n"
