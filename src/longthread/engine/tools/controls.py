"""What the user can ask of a session. The daemon finds it in the store at the next request."""

from collections.abc import Collection
from dataclasses import dataclass

from longthread.core.folding.budget import MOST_PINNED_TOKENS, Budget
from longthread.core.messages import Message, Reasoning, plain_text
from longthread.core.refs import Span, parse_ref, ref_name
from longthread.core.text import count_tokens
from longthread.errors import UserError
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.history.status import is_paused
from longthread.store.controls import add_control, list_controls, remove_controls
from longthread.store.requests import recent_requests


@dataclass(frozen=True)
class Pin:
    number: int
    ref: str | None  # of the message, if one was pinned
    text: str


def ask_for_fold(branch: Branch) -> None:
    add_control(branch.database, branch.session.id, "fold", branch.head)


def pause(branch: Branch) -> None:
    if not is_paused(branch.database, branch.session):
        add_control(branch.database, branch.session.id, "pause", branch.head)


def resume(branch: Branch) -> bool:
    """False if the session was not paused."""
    pauses = [
        control.number for control in list_controls(branch.database, branch.session.id) if control.kind == "pause"
    ]
    if pauses:
        remove_controls(branch.database, branch.session.id, pauses)
    return bool(pauses)


def list_pins(branch: Branch) -> list[Pin]:
    return [
        Pin(control.number, ref_name(control.first) if control.first else None, control.text)
        for control in branch.controls("pin")
    ]


def pin_text(branch: Branch, text: str, ref: int = 0) -> int:
    """Gives the pin's number. Text that is pinned already keeps the one it has."""
    if not text.strip():
        raise UserError("There is no text to pin. Give some, or the --ref of a message that has some.")
    pins = list_pins(branch)
    if same := next((pin for pin in pins if pin.text == text), None):
        return same.number
    total, most = count_tokens(text) + sum(count_tokens(pin.text) for pin in pins), _limits_for_pins(branch)
    if total > most:
        raise UserError(
            f"Pins would take about {total:,} tokens, and this session has room for {most:,}. "
            "Pin less, or remove a pin with `longthread unpin`."
        )
    return add_control(branch.database, branch.session.id, "pin", branch.head, first=ref, last=ref, text=text)


def pin_message(branch: Branch, ref: str) -> int:
    target = parse_ref(ref)
    if not isinstance(target, Span) or target.first != target.last:
        raise UserError(f"{target} is not one message. Give a ref such as m42.")
    (entry,) = branch.entries(branch.resolve(target))
    said = tuple(part for part in entry.message.parts if not isinstance(part, Reasoning))
    return pin_text(branch, plain_text(Message(entry.message.role, said)), entry.ref)


def unpin(branch: Branch, numbers: Collection[int]) -> None:
    known = [pin.number for pin in list_pins(branch)]
    if unknown := [number for number in numbers if number not in known]:
        advice = f"Its pins are {', '.join(map(str, known))}" if known else "Nothing is pinned in it"
        raise UserError(f"Session {branch.session.id} has no pin {unknown[0]}. {advice}.")
    remove_controls(branch.database, branch.session.id, numbers)


def _limits_for_pins(branch: Branch) -> int:
    last = recent_requests(branch.database, branch.session.id, 1)
    return Budget(room=last[0].window, room_bytes=1).pins if last else MOST_PINNED_TOKENS
