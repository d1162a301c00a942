"""What the user has asked of a session, and the model's view does not show yet."""

import re
from typing import NamedTuple

from longthread.core.folding.head import render_pin
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.history.view import readable
from longthread.store.views import last_view

_OPENING = render_pin("TEXT").partition("TEXT")[0]
_PIN = re.compile(rf"{re.escape(_OPENING)}((?:[^<]++|<(?!/?longthread-pinned))*+)</longthread-pinned>")


class Pending(NamedTuple):
    fold: bool
    pins: list[int]  # the numbers of those that the model has not seen
    unpinned: list[str]  # the texts that it still sees as pinned


def pending(branch: Branch) -> Pending:
    view = last_view(branch.database, branch.session.id)
    shown = {found[0]: found[1].strip() for text in (readable(view) if view else ()) for found in _PIN.finditer(text)}
    pins = {render_pin(control.text): control.number for control in branch.controls("pin")}
    return Pending(
        fold=any(control.number > branch.fold.ledger.revision for control in branch.controls("fold")),
        pins=[number for pin, number in pins.items() if pin not in shown],
        unpinned=[text for pin, text in shown.items() if pin not in pins],
    )
