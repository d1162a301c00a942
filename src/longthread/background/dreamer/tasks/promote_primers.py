"""Turning questions that recur into standing answers. A primer is a memory, tied to the code that its answer cites."""

from collections.abc import Callable

from longthread.background.dreamer.evidence import Evidence, checked
from longthread.background.dreamer.primers import anchors_of, primer_text
from longthread.background.dreamer.tasks.recurring import Recurring
from longthread.store.memories import PRIMERS, Memory

_IMPORTANCE = 2


class PromotePrimers(Recurring):
    kind, sessions_needed, in_all_projects = "question", 2, False
    largest_batch = 12
    reads_default_branch = True

    def is_result(self, memory: Memory) -> bool:
        return memory.category == PRIMERS

    def tools(self) -> list[Callable[..., object]]:
        return [self.promote, self.seen_again, self.wait]

    def promote(self, ids: list[int], question: str, answer: str, evidence: list[Evidence]) -> str:
        """These all ask one question. The evidence is the code that bears the answer out."""
        group, proof = self.group(ids, self.sessions_needed), checked(self.tree, evidence)
        primer = Memory(
            project_id=self.checkout.project_id,
            text=primer_text(question, answer),
            category=PRIMERS,
            importance=_IMPORTANCE,
            anchors=anchors_of(self.tree, evidence),
        )
        return f"It is memory {self.commit(group, primer, f'; {proof}').id}."
