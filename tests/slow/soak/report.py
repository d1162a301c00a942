"""What a run has done."""

from slow.soak.outages import OUTAGES
from slow.soak.stage import MISHAPS
from support.shapes import KINDS

from longthread.evaluation.simulator import DIALECTS

_MOVES = ["append", "retry", "rewind", "fork", "prune", "compact", "change model", "change provider"]
_SECTIONS = {
    "Steps": ["steps", *(f"steps in {dialect}" for dialect in DIALECTS), "steps in an outage", "folds"],
    "Moves": [*_MOVES, "pin", "shrink", "idle", "ask aside"],
    "Shapes": list(KINDS),
    "Faults": [*MISHAPS, *OUTAGES, *(f"{name} before a start" for name in OUTAGES)],
    "Kills": ["kills", "kills inside a transaction"],
}


def never_happened(tally):
    return [name for names in _SECTIONS.values() for name in names if not tally[name]]


def report(tally):
    listed = {name for names in _SECTIONS.values() for name in names}
    lines = []
    for title, names in (_SECTIONS | {"Also": sorted(tally.keys() - listed)}).items():
        lines += [title, *(f"{tally[name]:>10,}  {name}" for name in names)]
    return "\n".join(lines)
