"""ctx_expand."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Annotated

from msgspec import Meta

from longthread.core.refs import BlockRef, Span, parse_ref
from longthread.core.text import encode
from longthread.engine.tools.tool import Arguments, Output, Tool
from longthread.errors import UserError
from longthread.jsontext import loads
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.history.images import Image, images_in
from longthread.knowledge.history.originals import expand_on
from longthread.knowledge.history.status import counted
from longthread.store import journal
from longthread.store.folds import find_block
from longthread.store.sessions import Session

# Codex cuts output at about 40 KB, after JSON escaping. OpenCode and Pi cut at 50 KB or 2,000 lines.
PAGE_BYTES, PAGE_LINES, PAGE_IMAGES = 16_000, 1_500, 4


class ExpandArguments(Arguments):
    ref: Annotated[str, Meta(description="m42, m42-m50 or b3")]
    page: Annotated[int, Meta(ge=1)] = 1
    session: Annotated[str, Meta(description="If it is another one")] = ""


def _expand(branch: Branch, arguments: ExpandArguments) -> Output:
    target, caller = parse_ref(arguments.ref), branch.session.id
    if arguments.session:
        branch = _branch_with(target, branch, branch.sibling(arguments.session))
    texts = pages(expand_on(branch, target, is_own=branch.session.id == caller))
    sheets = zip_longest(texts, _image_pages(branch, target))
    number = 0
    for number, (text, images) in enumerate(sheets, 1):
        if number == arguments.page:
            if next(sheets, None):
                text = f"{text or ''}\n[longthread: {target} goes on in page {number + 1}]"
            return Output(text or f"[longthread: page {number} of {target} has no text]", images or ())
    raise UserError(f"{target} has only {counted(number, 'page')}.")


def _branch_with(target: Span | BlockRef, own: Branch, session: Session) -> Branch:
    """Search finds what is on any branch of another session, so any of them can be opened."""
    if session.id == own.session.id:
        return own
    latest = Branch.used_last(own.database, session)
    span = find_block(own.database, session.id, target.number) if isinstance(target, BlockRef) else target
    if span is None or span.last in latest or not 0 < span.last <= journal.newest_ref(own.database, session.id):
        return latest
    return Branch(own.database, session, span.last)


def pages(pieces: Iterable[str]) -> Iterator[str]:
    """At least one. Joined, they give the text exactly. Nothing is read beyond the page that is asked for."""
    rest = ""
    for piece in pieces:
        rest, start = rest + piece, 0
        while (end := start + _page_length(rest[start : start + PAGE_BYTES + 1])) < len(rest):
            yield rest[start:end]
            start = end
        rest = rest[start:]
    yield rest


def _page_length(text: str) -> int:
    page = text
    while (size := len(encode(page))) > PAGE_BYTES:
        page = page[: len(page) * PAGE_BYTES // size]
    if page.count("\n") > PAGE_LINES:
        return len(page) - len(page.split("\n", PAGE_LINES)[-1])
    line_end = page.rfind("\n") + 1
    return line_end if len(page) < len(text) and line_end > len(page) // 2 else len(page)


def _image_pages(branch: Branch, target: Span | BlockRef) -> list[list[Image]]:
    """Images are dear, so they come only when their own message is asked for."""
    if isinstance(target, BlockRef) or target.first != target.last:
        return []
    messages = journal.read(branch.database, branch.session.id, [target.first])
    images = [image for stored in messages for image in images_in(stored.dialect, loads(stored.json))]
    return [images[start : start + PAGE_IMAGES] for start in range(0, len(images), PAGE_IMAGES)]


EXPAND = Tool(
    "ctx_expand",
    "Get the exact original of earlier messages in this conversation, also folded or shortened ones. "
    "A block opens one level at a time.",
    ExpandArguments,
    _expand,
)
