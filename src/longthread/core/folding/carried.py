"""The parts that a fold keeps as they came, because no text can stand in for them.

They are settings, loaded tools, another agent's messages, the provider's own summary, and whatever we cannot read.
A fold only records where they are. `engine/carried.py` puts them into the view.
"""

from collections.abc import Collection, Iterator, Sequence

import xxhash
from msgspec import Struct
from msgspec.structs import replace

from longthread.core.folding.budget import Budget
from longthread.core.folding.steps import Step
from longthread.core.messages import Keep, Part, Result, Unknown, answered_id, asked_id, part_tokens
from longthread.core.text import encode

_LABEL_TOKENS = 20
_MOST_OTHER_TOKENS = 12_000


class Kept(Struct, frozen=True, array_like=True):
    ref: int
    name: str  # tells the part from the others of its message
    keep: Keep
    slot: str
    tokens: int
    call_ref: int = 0  # if it is a result: where its call is


class Carried(Struct, frozen=True):
    parts: tuple[Kept, ...] = ()
    left_out: int = 0
    last_left_out: int = 0  # a ref

    @property
    def tokens(self) -> int:
        return sum(part.tokens for part in self.parts)

    def without(self, dropped: Collection[Kept]) -> "Carried":
        return Carried(
            tuple(part for part in self.parts if part not in dropped),
            self.left_out + len(dropped),
            max([self.last_left_out, *(part.ref for part in dropped)]),
        )


def carry(carried: Carried, steps: Sequence[Step], budget: Budget) -> Carried:
    """Add the parts that these steps bring. The newest of each kind stay, within a third of the room."""
    by_slot = {part.slot: part for part in carried.parts}
    for part in _found_in(steps):
        by_slot.pop(part.slot, None)
        by_slot[part.slot] = part
    parts = list(by_slot.values())
    # Like the user's current request, the newest task and summary are not left out on a close estimate.
    current = {part.keep: part for part in parts if part.keep in (Keep.SUMMARY, Keep.TASK)}.values()
    left, left_for_others = budget.room // 3, min(budget.room // 12, _MOST_OTHER_TOKENS)
    dropped = set()
    for part in sorted(parts, key=lambda part: (part.keep, -part.ref)):
        if part in current and part.tokens <= (budget.room // 3 if budget.refused else budget.room):
            continue
        if part.tokens > (min(left, left_for_others) if part.keep is Keep.OTHER else left):
            dropped.add(part)
        else:
            left -= part.tokens
            left_for_others -= part.tokens if part.keep is Keep.OTHER else 0
    return replace(carried, parts=tuple(parts)).without(dropped)


def is_carried(part: Part) -> bool:
    return isinstance(part, Unknown | Result) and part.keep is not Keep.NEVER


def name_of(part: Part) -> str:
    return answered_id(part) or (_digest(part.text) if isinstance(part, Unknown) else "")


def _found_in(steps: Sequence[Step]) -> Iterator[Kept]:
    calls: dict[str, tuple[int, int]] = {}
    for step in (step for step in steps if step.message.role != "system"):  # those are kept as instructions
        calls |= {call_id: (step.call_refs[call_id], part_tokens(call)) for call_id, call in step.calls.items()}
        for part in step.message.parts:
            if isinstance(part, Unknown) and asked_id(part):
                calls[part.call_id] = step.ref, part_tokens(part)
            if isinstance(part, Unknown | Result) and is_carried(part):
                call_ref, call_tokens = calls.get(answered_id(part), (0, 0))
                slot = (part.slot if isinstance(part, Unknown) else "") or _digest(part.text)
                tokens = _LABEL_TOKENS + call_tokens + part_tokens(part)
                if call_ref or not answered_id(part):
                    yield Kept(step.ref, name_of(part), part.keep, slot, tokens, call_ref)


def _digest(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(encode(text))
