"""Blocks as the user sees and edits them."""

from dataclasses import dataclass

from longthread.background.historian.outline import Outline
from longthread.core.folding.blocks import Block
from longthread.core.folding.budget import MOST_SUMMARY_TOKENS
from longthread.core.refs import BlockRef, parse_ref
from longthread.core.text import count_tokens
from longthread.errors import UserError
from longthread.knowledge.history.branch import Branch
from longthread.store.controls import add_summary


@dataclass(frozen=True)
class Shown:
    id: str | None  # None for a summary whose messages have not been folded yet
    messages: str
    tier: int | None
    author: str  # digest, agent, historian or user
    waiting: bool  # the model gets this text from a later fold on
    children: list[str]
    text: str


def list_blocks(branch: Branch) -> list[Shown]:
    """The blocks in view, then the summaries that wait for a fold."""
    outline = Outline(branch)
    ahead = [summary for summary in outline.waiting if summary.last > branch.fold.through]
    return [_shown(outline, block) for block in outline.top] + [
        Shown(None, str(summary.span), None, summary.author, True, [], summary.text)
        for summary in sorted(ahead, key=lambda summary: summary.span)
    ]


def show_block(branch: Branch, name: str) -> Shown:
    block = _find(branch, name)
    return _shown(Outline(branch), block)


def show_children(branch: Branch, name: str) -> list[Shown]:
    block, outline = _find(branch, name), Outline(branch)
    return [_shown(outline, branch.block(BlockRef(number))) for number in block.children]


def edit_block(branch: Branch, name: str, text: str, replacing: str | None = None) -> None:
    """`replacing` is the summary that the user saw."""
    block, text = _find(branch, name), text.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    if replacing is not None and show_block(branch, name).text != replacing:
        raise UserError(f"The summary of {name} was changed meanwhile. Copy your text, and open the summary again.")
    if not text:
        raise UserError("The summary is empty, so nothing was changed. Say what was decided, changed and left open.")
    if (size := count_tokens(text)) > MOST_SUMMARY_TOKENS:
        raise UserError(f"The summary has about {size:,} tokens. Shorten it to {MOST_SUMMARY_TOKENS:,} at most.")
    add_summary(branch.database, branch.session.id, "user", block.last, block.first, block.last, text)


def _find(branch: Branch, name: str) -> Block:
    if not isinstance(target := parse_ref(name), BlockRef):
        raise UserError(f"{target} is no block. Give one such as b3; `longthread blocks` lists them.")
    return branch.block(target)


def _shown(outline: Outline, stored: Block) -> Shown:
    block = outline.block(stored.number)
    return Shown(
        id=str(BlockRef(block.number)),
        messages=str(block.span),
        tier=block.tier,
        author=block.summary.author if block.summary else "digest",
        waiting=block.summary != stored.summary and block.summary in outline.waiting,
        children=[str(BlockRef(number)) for number in block.children],
        text=block.summary.text if block.summary else "\n".join(note.render() for note in block.notes),
    )
