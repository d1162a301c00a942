"""Carrying the user's pins and requests for a fold over to a new branch.

A retry or a rewind makes one. So does a change of dialect, since each dialect parts a reply and its results into
messages in its own way, and the history can no longer be matched.
"""

from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from longthread.core.messages import Entry, Media
from longthread.engine.session import LiveSession

_CANDIDATES = 8  # branches


class _Likeness(NamedTuple):
    """How closely an old branch matches the new one."""

    end: int
    parted: int  # the last step that they share
    same: dict[int, int]  # since then, the refs at which the user says the same on the old and the new
    differs_at: int  # the old ref at which that ends; 0 if it does not

    @property
    def reach(self) -> int:
        return max([self.parted, *self.same.values()])


def carry_pins_over(live: LiveSession, head: int, added: Sequence[Entry]) -> None:
    """Copy the controls that should follow to the branch of `head`. `added` holds its new steps."""
    if any(live.tree.is_reply(ref) for ref, _ in added):
        _follow_a_translation(live, head, added)
    elif added:  # a rewind brings no reply that we have not seen
        _follow_a_rewind(live, head, added)


def _follow_a_rewind(live: LiveSession, head: int, added: Sequence[Entry]) -> None:
    """Copy the controls that had not yet taken effect on the branch that the user has just left."""
    tree, parent = live.tree, live.tree.parent(added[0].ref)

    def request_of(step: int) -> int:
        """The request that a step belongs to. A reply and its retry give the same one."""
        return next((ref for ref in tree.lineage(step) if not tree.is_reply(ref)), step)

    latest = {(each.kind, each.text): each for each in live.controls if each.kind in ("pin", "fold")}
    for control in latest.values():
        if control.at >= added[0].ref or any(tree.children(control.at)):
            continue
        if request_of(control.at) != request_of(live.tip):
            continue
        if request_of(parent) == request_of(control.at) or tree.leads_to(parent, control.at):
            live.copy_control(control, max((ref for ref, each in added if each.role == "user"), default=head))


def _follow_a_translation(live: LiveSession, head: int, added: Sequence[Entry]) -> None:
    """After a change of dialect, copy the controls of the old branch whose user messages match longest.

    Controls beyond the matching part stay behind.
    """
    pins = [control for control in live.controls if control.kind == "pin"]
    if not pins:
        return
    here = {pin.text for pin in live.on_branch(head, pins)}
    if not (missing := [pin for pin in pins if pin.text not in here]):
        return
    old = _compare(live, live.tip, head, added)
    if old.differs_at:  # the user may have gone over to an older branch
        ends = islice((end for end in live.tree.ends() if end not in (live.tip, head)), _CANDIDATES)
        old = max([old, *(_compare(live, end, head, added) for end in ends)], key=lambda each: each.reach)
    first = live.tree.branch(head, after=old.parted)[:1]
    for pin in live.on_branch(old.end, missing):
        if not 0 < old.differs_at <= pin.at:
            at = max([*first, *(new for ref, new in old.same.items() if ref <= pin.at)])
            live.copy_control(pin, at)


def _compare(live: LiveSession, end: int, head: int, added: Sequence[Entry]) -> _Likeness:
    old, new = live.tree.branch(end), live.tree.branch(head)
    parted = max(set(old).intersection(new), default=0)
    old, new = ([step for step in steps if step > parted] for steps in (old, new))
    before, now = _user_words(live.entries(old)), _user_words([*live.entries(new), *added])
    same = dict(takewhile(lambda refs: before[refs[0]] == now[refs[1]], zip(before, now, strict=False)))
    return _Likeness(end, parted, same, next((ref for ref in before if ref not in same), 0))


def _user_words(entries: Iterable[Entry]) -> dict[int, str]:
    words, after_results = {}, False
    for ref, message in entries:
        # Where a result cannot hold an image, the agent sends that after it, under a caption of its own.
        is_caption = after_results and any(isinstance(part, Media) for part in message.parts)
        if message.role == "user" and message.text and not is_caption:
            words[ref] = "".join(message.text.split())
        after_results = bool(message.results)
    return words
