"""Setting each memory's importance and scope, and whether it may be shared."""

from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from longthread.background.dreamer.task import Item, Task, memory_item
from longthread.background.llm import Refusal
from longthread.knowledge.memory.changes import IMPORT, USER, changed_fields
from longthread.knowledge.memory.standing import active_memories
from longthread.store.memories import OVERVIEW, PRIMERS, Memory, list_changes


class ClassifyMemories(Task[Memory]):
    reads_repository = False

    def items(self) -> list[Item[Memory]]:
        self.scope = "new and reworded memories"
        own = (memory for memory in active_memories(self.database, self.checkout) if memory.scope == "project")
        return self.fresh(memory_item(memory) for memory in own if memory.category not in (OVERVIEW, PRIMERS))

    def describe(self, item: Item[Memory]) -> str:
        memory = item.subject
        files = ", ".join(sorted({anchor.path for anchor in memory.anchors})) or "no file"
        return f"Memory {memory.id} ({memory.category}; rests on {files}): {memory.text}"

    def tools(self) -> list[Callable[..., object]]:
        return [self.classify]

    def classify(
        self,
        id: int,
        importance: Literal[1, 2, 3, 4, 5],
        scope: Literal["project", "user"],
        shareable: bool,
        reason: str,
    ) -> None:
        """Record the labels of one memory."""
        memory = self.subject(id)
        if scope == "user" and memory.anchors:
            raise Refusal(f"Memory {id} rests on this project's files, so its scope is project.")
        labels = {
            "importance": importance,
            "project_id": None if scope == "user" else memory.project_id,
            # What was once private is made public by nobody but the user.
            "shareable": shareable and memory.shareable and scope == "project",
        }
        chosen = self._chosen_by_the_user(memory)
        with self.decide(id) as decision:
            decision.change(replace(memory, **{name: labels[name] for name in labels.keys() - chosen}), reason)

    def _chosen_by_the_user(self, memory: Memory) -> set[str]:
        defaults = Memory(project_id=memory.project_id, text="")
        with self.database.read() as connection:
            changes = list_changes(connection, memory_id=memory.id)
        theirs = (change for change in changes if change.cause.author in (USER, IMPORT))
        chosen = {name for change in theirs for name in changed_fields(change.before or defaults, change.after)}
        # An imported "I" may be a teammate, or a stranger whose words must not reach the user's other projects.
        return chosen | ({"project_id"} if changes and changes[0].cause.author == IMPORT else set())
