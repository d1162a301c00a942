"""What the tasks that write new memories share."""

from collections.abc import Iterable
from typing import Any

from longthread.background.dreamer.task import Decision, Task
from longthread.errors import UserError
from longthread.knowledge.memory.changes import IMPORT, USER, history
from longthread.knowledge.memory.wording import clean, fingerprint
from longthread.store import memories
from longthread.store.memories import Change, Memory, Source

_MOST_SOURCES = 20


def learn(task: Task[Any], decision: Decision, new: Memory, reason: str) -> Memory:
    """Add a memory, unless someone else has put those words away or the user has corrected them."""
    connection, project_id, words = decision.connection, task.checkout.project_id, fingerprint(clean(new.text))
    for twin in memories.find_duplicates(connection, project_id, words):
        last = memories.list_changes(connection, memory_id=twin.id)[-1:]
        if twin.status != "active" and [change.cause.author for change in last] != [_author(task)]:
            raise UserError(f"Memory {twin.id} said that, and was {twin.status}. It is not learned again.")
        if twin.status == "active":
            raise UserError(f"Memory {twin.id} already says that.")
    if corrected := memories.former_wordings(connection, project_id, (USER, IMPORT)).get(words):
        raise UserError(f"The user has reworded that as memory {corrected}. It is not learned again.")
    return decision.change(new, reason)


def own_changes(task: Task[Any]) -> list[Change]:
    """All that the task has ever done to this project's memories and the user's, oldest first."""
    return history(task.database, task.checkout, author=_author(task))


def changes_by_the_user(task: Task[Any], memory: Memory) -> list[Change]:
    changes = history(task.database, task.checkout, memory_id=memory.id)
    return [change for change in changes if change.cause.author in (USER, IMPORT)]


def joined_sources(sources: Iterable[Source]) -> tuple[Source, ...]:
    return tuple(dict.fromkeys(sources))[-_MOST_SOURCES:]


def _author(task: Task[Any]) -> str:
    return f"dreamer:{task.name}"
