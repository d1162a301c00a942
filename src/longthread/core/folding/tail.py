"""Choosing the recent messages that stay in the view, and what in them gives way."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from longthread.core.actions import Enter, FileAction, Read, Write
from longthread.core.folding.budget import Budget
from longthread.core.folding.steps import Step
from longthread.core.messages import Media, Part, Reasoning, Result, part_tokens
from longthread.core.refs import Span, ref_name
from longthread.core.text import count_tokens, placeholder, shorten

_PROTECTED_RESULTS = 5
_NOT_WORTH_A_PLACEHOLDER = 60  # tokens


class Trim(Struct, omit_defaults=True):
    """Text that stands in for parts of one message of the tail."""

    results: dict[str, str] = {}  # by call id
    media: str = ""


@dataclass
class Tail:
    steps: Sequence[Step]
    budget: Budget
    trims: dict[int, Trim] = field(default_factory=dict)

    def tokens(self) -> int:
        return sum(map(self.weigh, self.steps))

    def weigh(self, step: Step) -> int:
        trim = self.trims.get(step.ref) or Trim()
        return sum(self._weigh_part(part, trim) for part in step.message.parts)

    def _weigh_part(self, part: Part, trim: Trim) -> int:
        match part:
            case Reasoning() if not self.budget.keeps_reasoning:
                return 0
            case Result() if part.id in trim.results:
                return count_tokens(trim.results[part.id])
            case Result():
                return part_tokens(part) + sum(self._bulk(media) - media.tokens for media in part.media)
            case Media():
                return count_tokens(trim.media) if trim.media else self._bulk(part)
        return part_tokens(part)

    def _bulk(self, media: Media) -> int:
        """An image is cheap in tokens, but it takes its share of the limit on bytes."""
        return max(media.tokens, media.size * self.budget.room // self.budget.room_bytes)

    def file_actions(self) -> list[FileAction]:
        return [
            action
            for step in self.steps
            for call_id, actions in step.actions.items()
            for action in actions
            if isinstance(action, FileAction) and call_id not in (self.trims.get(step.ref) or Trim()).results
        ]

    def replace(self, ref: int, result: Result, text: str) -> None:
        self.trims.setdefault(ref, Trim()).results[result.id] = text

    def cut_results(self, larger_than: int, to: int) -> None:
        for step in self.steps:
            for result in step.message.results:
                if self._weigh_part(result, self.trims.get(step.ref) or Trim()) > larger_than:
                    gaps = [placeholder(media.kind, step.ref) for media in result.media[:1]]
                    self.replace(step.ref, result, "\n".join([shorten(result.text, to, step.ref), *gaps]))

    def drop_oldest_reply(self) -> bool:
        start = next((at for at, step in enumerate(self.steps) if at and step.opens_reply), None)
        self.steps = self.steps[start:]
        return start is not None


def choose_tail(recent: Sequence[Step], budget: Budget, most: int, unwanted: Sequence[Span] = ()) -> Tail:
    """A tail that opens with a reply and holds at most `most` tokens. As a last resort it is empty."""
    tail = Tail(recent, budget)
    protected = protected_start(recent)
    _trim_stale(tail, protected)
    for step in recent[:protected]:
        for result in step.message.results if any(span.covers(step.ref) for span in unwanted) else ():
            tail.replace(step.ref, result, placeholder("output that you dropped", step.ref))
    tail.cut_results(larger_than=most, to=budget.cut_result)
    tail.steps = recent[_start(tail, protected) :]
    # Older results give way well before the window is full, or every request would need a fold.
    while tail.tokens() > most * 2 // 3 and tail.drop_oldest_reply():
        pass
    size = budget.cut_result * 2
    while tail.tokens() > most and (size := size // 2) >= _NOT_WORTH_A_PLACEHOLDER:
        tail.cut_results(larger_than=size, to=size)
    if tail.tokens() > most:
        tail.steps = []
    kept = {step.ref for step in tail.steps}
    tail.trims = {ref: trim for ref, trim in tail.trims.items() if ref in kept}
    return tail


def protected_start(steps: Sequence[Step]) -> int:
    """The index from which the tail holds the last tool results and the last reply."""
    results, start = 0, len(steps)
    for position in reversed(range(len(steps))):
        step = steps[position]
        if results < _PROTECTED_RESULTS and (step.message.results or start == len(steps)):
            results += len(step.message.results)
            start = -1
        if start == -1 and step.opens_reply:
            start = position
    return start if start >= 0 else next((at for at, step in enumerate(steps) if step.opens_reply), len(steps))


def _start(tail: Tail, protected: int) -> int:
    start, tokens = protected, sum(map(tail.weigh, tail.steps[protected:]))
    for position in reversed(range(protected)):
        tokens += tail.weigh(tail.steps[position])
        if tokens > tail.budget.tail:
            break
        if tail.steps[position].opens_reply:
            start = position
    return start


def _trim_stale(tail: Tail, protected: int) -> None:
    """Trim images, output that is repeated later, and outdated reads from the steps before the protected ones."""
    outputs: dict[str, int] = {}
    renewed: dict[str, int] = {}
    for position in reversed(range(len(tail.steps))):
        step = tail.steps[position]
        for result in reversed(step.message.results):
            actions = step.actions.get(result.id, [])
            if position < protected and part_tokens(result) > _NOT_WORTH_A_PLACEHOLDER:
                reads = [renewed.get(action.path) if isinstance(action, Read) else None for action in actions]
                if result.media:
                    tail.replace(step.ref, result, f"{result.text}\n{placeholder(result.media[0].kind, step.ref)}")
                elif again := outputs.get(result.text):
                    tail.replace(step.ref, result, placeholder(f"output repeated in {ref_name(again)}", step.ref))
                elif reads and all(reads) and (newer := reads[0]):
                    tail.replace(step.ref, result, placeholder(f"a read superseded by {ref_name(newer)}", step.ref))
            outputs.setdefault(result.text, step.ref)
            for action in actions:
                if isinstance(action, Write) or (isinstance(action, Read) and action.whole):
                    renewed.setdefault(action.path, step.ref)
                elif isinstance(action, Enter):  # before this, the same relative path meant another file
                    renewed.clear()
        media = next((part for part in step.message.parts if isinstance(part, Media)), None)
        if media and position < protected:
            tail.trims.setdefault(step.ref, Trim()).media = placeholder(media.kind, step.ref)
