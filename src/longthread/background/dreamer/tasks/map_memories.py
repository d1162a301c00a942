"""Tying each memory to its files, or finding it independent of any."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from longthread.background.dreamer.reading import required_text
from longthread.background.dreamer.task import Item, Task
from longthread.background.llm import Refusal
from longthread.errors import UserError
from longthread.knowledge.memory.anchors import AnchorFinder
from longthread.knowledge.memory.report import places
from longthread.knowledge.memory.source_turn import files_of_turn
from longthread.knowledge.memory.standing import active_memories
from longthread.store.memories import Anchor, Memory

_MOST_FILES = 6


class MapMemories(Task[Memory]):
    def items(self) -> list[Item[Memory]]:
        self.scope = "unmapped memories"
        memories = active_memories(self.database, self.checkout)
        unmapped = [each for each in memories if each.scope == "project" and not (each.anchors or each.independent)]
        self._finder = AnchorFinder(self.tree, (each.text for each in unmapped))
        self._found = {each.id: self._find(each) for each in unmapped}
        # With the places in its stamp, a memory that was ahead of its code is taken up again when that code arrives.
        return self.fresh(
            Item(str(each.id), each, f"{each.fingerprint} {places(self._found[each.id])}", each.text)
            for each in unmapped
        )

    def settle(self, items: Sequence[Item[Memory]]) -> None:
        for memory in (item.subject for item in items):
            if anchors := self._found[memory.id]:
                self.decide_by_code(replace(memory, anchors=anchors), "its text names that code")

    def describe(self, item: Item[Memory]) -> str:
        return f"Memory {item.key} ({item.subject.category}): {item.subject.text}"

    def tools(self) -> list[Callable[..., object]]:
        return [self.anchor, self.independent, self.not_found]

    def anchor(self, id: int, files: list[str], reason: str) -> str:
        """The memory rests on these places. Each is `PATH::SYMBOL`, or `PATH` if the whole file matters."""
        memory = self.subject(id)
        if not 0 < len(files) <= _MOST_FILES:
            raise Refusal(f"Give 1 to {_MOST_FILES} places. If it rests on none, call independent.")
        for file in files:
            required_text(self.tree, file.partition("::")[0])
        try:
            anchors = self._finder.find(memory.text, files)
        except UserError as fault:
            raise Refusal(str(fault)) from None
        with self.decide(id) as decision:
            decision.change(replace(memory, anchors=anchors), reason)
        return f"Anchored to {places(anchors)}."

    def independent(self, id: int, reason: str) -> None:
        """No edit to any file could make the memory false."""
        memory = self.subject(id)
        with self.decide(id) as decision:
            decision.change(replace(memory, independent=True), reason)

    def not_found(self, id: int) -> None:
        """The memory is about code, but you searched and that code is not here. It stays unmapped."""
        with self.decide(id):
            pass

    def _find(self, memory: Memory) -> tuple[Anchor, ...]:
        nearby = files_of_turn(self.database, self.tree, memory.sources[-1]) if memory.sources else ()
        return self._finder.find(memory.text, nearby=nearby)
