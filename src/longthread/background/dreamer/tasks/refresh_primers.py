"""Keeping primers true: `verify` for standing answers."""

from collections.abc import Callable, Iterable

from longthread.background.dreamer.evidence import Evidence
from longthread.background.dreamer.primers import anchors_of, with_answer
from longthread.background.dreamer.tasks.verify import Verify
from longthread.knowledge.memory.anchors import joined, renewed
from longthread.store.memories import PRIMERS, Anchor, Memory


class RefreshPrimers(Verify):
    largest_batch = 8

    def covers(self, memory: Memory) -> bool:
        return memory.category == PRIMERS

    def tools(self) -> list[Callable[..., object]]:
        return [self.keep, self.answer_anew, self.archive, self.unsure]

    def answer_anew(self, id: int, answer: str, evidence: list[Evidence], reason: str) -> None:
        """The answer is out of date, and this is the whole new one. The question stays."""
        self.update(id, with_answer(self.subject(id).memory.text, answer), evidence, reason)

    def _anchors(self, memory: Memory, text: str, evidence: Iterable[Evidence]) -> tuple[Anchor, ...]:
        present = [each for each in evidence if each.is_in(self.tree.read(each.path) or "")]
        anchors = joined(renewed(self.tree, memory.anchors), anchors_of(self.tree, present))
        return anchors or super()._anchors(memory, text, evidence)
