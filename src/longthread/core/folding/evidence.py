"""The file text and command output that a fold keeps in view."""

from collections.abc import Callable

from longthread.core.folding import head
from longthread.core.folding.tail import Tail
from longthread.core.folding.working_set import WorkingSet

Witness = Callable[[str], str | None]


def keep_evidence(known: WorkingSet, tail: Tail, tokens: int, directory: str, witness: Witness | None) -> list[str]:
    # More than a view shows, because the next tail may turn back to a file that this one leaves out.
    known.forget_beyond(3 * tail.budget.files)
    return head.render_files(
        known.render_files(tokens, tail.budget.preset.files_filled, tail.file_actions(), directory)
    )
