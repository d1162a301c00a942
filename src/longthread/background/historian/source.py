"""What the model is given to read. It is redacted and short, and holds no reasoning and nothing of ours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from longthread.background.historian.outline import Task
from longthread.background.historian.spans import opens_task
from longthread.core.agents.voices import user_words
from longthread.core.folding.blocks import Block, best_notes
from longthread.core.folding.digest import digest
from longthread.core.folding.head import render_block
from longthread.core.folding.steps import steps_of
from longthread.core.journal.compaction_marker import find_marker
from longthread.core.messages import Call, Entry, Media, Result, Text, arguments_text
from longthread.core.refs import Span, ref_name
from longthread.core.text import count_tokens, defuse, shorten
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.memory.wording import without_injected
from longthread.redaction import shareable

Voice = Literal["user", "agent", "call", "tool-output", "tool-error"]

_MOST_TOKENS: dict[Voice, int] = {"user": 2_000, "agent": 1_000, "call": 200, "tool-output": 300, "tool-error": 400}
_LEAST_TOKENS = 50
_SHRINKING = (1, 2, 4, 8, 40)
_LOOK_BACK = 400  # messages


class Passage(NamedTuple):
    ref: int
    voice: Voice
    text: str

    def render(self, shrink: int = 1) -> str:
        text = shorten(self.text, max(_MOST_TOKENS[self.voice] // shrink, _LEAST_TOKENS), self.ref)
        return f'<longthread-{self.voice} ref="{ref_name(self.ref)}">{defuse(text)}</longthread-{self.voice}>'


@dataclass(frozen=True)
class Source:
    span: Span
    text: str
    refs: frozenset[int]  # those that may be cited
    ends: Sequence[Span]  # a summary that covers the span cites something in each
    most_tokens: int  # a longer summary would save too little
    passages: Sequence[Passage] = ()  # empty for a merged block


def read_source(branch: Branch, task: Task, tokens: int) -> Source:
    """What the model reads for a task, in at most `tokens`."""
    if task.children:
        return _from_blocks(branch, task.span, task.children, tokens)
    entries = list(branch.entries(branch.within(task.span)))
    passages = list(_passages(entries))
    earlier = [] if opens_task(entries[0].message) else _request_before(branch, task.span.first)
    lead = [f"The request that was being worked on, from before the span:\n{each.render(8)}\n" for each in earlier]
    for shrink in _SHRINKING:
        text = "\n".join([*lead, *(passage.render(shrink) for passage in passages)])
        if count_tokens(text) <= tokens:
            break
    else:
        notes = best_notes(digest(list(steps_of(entries))), tokens)
        text = shareable(without_injected("\n".join(note.render() for note in notes)))
    shown = sorted({passage.ref for passage in passages}) or list(task.span)
    third = (len(shown) - 1) // 3
    ends = Span(task.span.first, shown[third]), Span(shown[-1 - third], task.span.last)
    refs = frozenset([*(entry.ref for entry in entries), *(passage.ref for passage in earlier)])
    return Source(task.span, text, refs, ends, sum(entry.message.tokens() for entry in entries) // 2, passages)


def _from_blocks(branch: Branch, span: Span, children: Sequence[Block], tokens: int) -> Source:
    share = tokens // len(children)
    text = "\n".join(shorten(shareable(render_block(child), pairs_only=True), share, child.first) for child in children)
    refs = frozenset(branch.within(Span(1, span.last)))  # a child may cite the request that came before it
    return Source(span, text, refs, (children[0].span, children[-1].span), count_tokens(text))


def _passages(entries: Sequence[Entry]) -> Iterator[Passage]:
    our_calls = {call.id for entry in entries for call in entry.message.calls if "ctx_" in call.name}
    for ref, message in entries:
        for part in message.parts if message.role != "system" else ():
            voice: Voice = "user" if message.role == "user" else "agent"
            match part:
                case Text() if not find_marker(part.text):
                    text = part.text
                    if voice == "user" and text.strip() not in user_words(message):
                        voice = "tool-output"
                case Media():
                    text = f"[{part.kind}]"
                case Call() if part.id not in our_calls:
                    voice, text = "call", f"{part.name}\n{arguments_text(part)}"
                case Result() if part.id not in our_calls:
                    voice, text = "tool-error" if part.failed else "tool-output", part.text
                case _:
                    continue
            if text := without_injected(shareable(text, pairs_only=not isinstance(part, Text))).strip():
                yield Passage(ref, voice, text)


def _request_before(branch: Branch, ref: int) -> list[Passage]:
    recent = branch.entries(branch.within(Span(1, ref - 1))[-_LOOK_BACK:])
    if asked := list(_passages([entry for entry in recent if opens_task(entry.message)])):
        return asked[-1:]
    kept = [quote for quote in branch.fold.ledger.words if quote.ref < ref and quote.voice == "user"]
    return [Passage(quote.ref, "user", shareable(quote.text)) for quote in kept[-1:]]
