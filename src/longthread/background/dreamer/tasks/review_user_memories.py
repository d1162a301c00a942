"""Promoting habits that recur to the user's profile, and retiring those that have ended."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from longthread.background.dreamer.learning import changes_by_the_user, own_changes
from longthread.background.dreamer.likeness import names_missing, share_found
from longthread.background.dreamer.task import Item
from longthread.background.dreamer.tasks.recurring import Recurring
from longthread.background.llm import Refusal
from longthread.store.memories import Memory
from longthread.store.observations import Observation, list_observations

_SESSIONS_TO_CONTRADICT = 2
_QUIET_DAYS, _QUIET_SESSIONS = 180, 20  # both, so that a long holiday retires nothing
_LONGEST, _SHARE_OF_WORDS = 300, 0.5


class ReviewUserMemories(Recurring):
    kind, sessions_needed, in_all_projects = "habit", 3, True
    reads_repository = False

    def is_result(self, memory: Memory) -> bool:
        return memory.scope == "user"

    def items(self) -> list[Item[Observation | Memory]]:
        faded = self.fresh(Item(f"memory {m.id}", m, str(m.version), m.text) for m in self._faded())
        return [*super().items(), *faded]

    def settle(self, items: Sequence[Item[Observation | Memory]]) -> None:
        for item in items:
            if isinstance(item.subject, Memory):
                with suppress(Refusal), self.decide(item.key) as decision:  # refused only if it was edited meanwhile
                    decision.change(replace(item.subject, status="archived"), f"not seen for {_QUIET_DAYS} days")

    def tools(self) -> list[Callable[..., object]]:
        return [self.promote, self.seen_again, self.retire, self.wait]

    def promote(self, ids: list[int], text: str) -> str:
        """These all show one habit, and `text` states it for the profile."""
        group = self.group(ids, self.sessions_needed)
        seen = " ".join(each.text for each in group)
        if len(text) > _LONGEST or names_missing(text, seen) or share_found(text, seen) < _SHARE_OF_WORDS:
            raise Refusal(f"Keep to the words of those habits, and to {_LONGEST} characters.")
        return f"It is memory {self.commit(group, Memory(project_id=None, text=text, shareable=False), '').id}."

    def retire(self, memory_id: int, ids: list[int], reason: str) -> None:
        """These habits, from at least two sessions, show that a known memory no longer holds."""
        memory, group = self.known(memory_id), self.group(ids, _SESSIONS_TO_CONTRADICT)
        if not self._is_ours(memory):
            raise Refusal(f"Memory {memory_id} is the user's own word, so only they put it away. Call wait.")
        # The habits stay unused, since they may yet earn a place of their own.
        with self.decide(*(each.id for each in group if str(each.id) in self.open)) as decision:
            decision.change(replace(memory, status="archived"), reason)

    def _is_ours(self, memory: Memory) -> bool:
        promoted = any(not change.before and change.after.id == memory.id for change in own_changes(self))
        return promoted and not memory.pinned and not changes_by_the_user(self, memory)

    def _faded(self) -> list[Memory]:
        """Only sessions in which some habit was noticed count, since nobody may have looked at the others."""
        habits = list_observations(self.database, "habit")
        return [
            memory
            for memory in self.results()
            if memory.updated_at < time.time() - _QUIET_DAYS * 86_400
            and len({each.session for each in habits if each.created_at > memory.updated_at}) >= _QUIET_SESSIONS
            and self._is_ours(memory)
        ]
