"""What `review-user-memories` and `promote-primers` share: a model says what is the same, and code counts sessions."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

from msgspec.structs import replace

from longthread.background.dreamer.learning import joined_sources, learn, own_changes
from longthread.background.dreamer.likeness import Likeness
from longthread.background.dreamer.task import Item, Task
from longthread.background.llm import Refusal
from longthread.errors import UserError
from longthread.knowledge.memory.standing import active_memories
from longthread.store.memories import Memory, Source
from longthread.store.observations import Kind, Observation, list_observations
from longthread.store.sessions import find_session, list_sessions

_MOST_EARLIER, _MOST_KNOWN = 40, 20


class Recurring(Task[Observation | Memory]):
    """The items are new observations. Each batch also sees the most similar earlier ones that are still unused."""

    kind: ClassVar[Kind]
    sessions_needed: ClassVar[int]
    in_all_projects: ClassVar[bool]

    @abstractmethod
    def is_result(self, memory: Memory) -> bool:
        """Whether it is of the sort that this task makes."""

    def items(self) -> list[Item[Observation | Memory]]:
        project_id = self.checkout.project_id
        sessions = list_sessions(self.database, None)
        self._parents = {session.id: session.forked_from for session in sessions}
        # From the history, so that what the user has undone stays used up.
        used = {source for change in own_changes(self) for source in change.after.sources}
        observed = list_observations(self.database, self.kind, None if self.in_all_projects else project_id)
        self._unused = {each.id: each for each in observed if _source(each) not in used}
        self._likeness = Likeness(each.text for each in observed)
        self.scope = f"new {self.kind}s"
        if self._sessions(self._unused.values()) < self.sessions_needed and not self.results():
            self.scope += f" (none can recur in fewer than {self.sessions_needed} sessions)"
            return []
        ours = {session.id for session in sessions if session.project_id == project_id}
        items = self.fresh(
            Item(str(n), each, "", each.text) for n, each in self._unused.items() if each.session in ours
        )
        self._keys = {item.key for item in items}
        return items

    def next_batch(
        self, waiting: Sequence[Item[Observation | Memory]], size: int
    ) -> Sequence[Item[Observation | Memory]]:
        return self._likeness.cluster(waiting, lambda item: item.title, size)

    def preface(self, batch: Sequence[Item[Observation | Memory]]) -> str:
        texts, undecided = [item.title for item in batch], self._keys - self.decided
        earlier = [each for each in reversed(self._unused.values()) if str(each.id) not in undecided]
        earlier = self._likeness.nearest(texts, earlier, lambda each: each.text, _MOST_EARLIER)
        known = self._likeness.nearest(texts, self.results(), lambda each: each.text, _MOST_KNOWN)
        self._shown = {*(str(each.id) for each in earlier), *(item.key for item in batch)}
        self._known = {memory.id: memory for memory in known}
        lines = [f"Known memory {memory.id}: {memory.text}" for memory in known]
        return "\n".join([*lines, *(f"Earlier {self.kind} {self._entry(each)}" for each in earlier)])

    def describe(self, item: Item[Observation | Memory]) -> str:
        return f"New {self.kind} {self._entry(self._unused[int(item.key)])}"

    def wait(self, ids: list[int]) -> None:
        """These new ones have not recurred often enough, or are not worth keeping. They may count later."""
        with self.decide(*ids):
            pass

    def seen_again(self, ids: list[int], memory_id: int) -> None:
        """A known memory covers these already."""
        group, memory = self.group(ids, 1), self.known(memory_id)
        sources = joined_sources([*memory.sources, *map(_source, group)])
        self.commit(group, replace(memory, sources=sources), "seen again")

    def known(self, memory_id: int) -> Memory:
        if memory_id not in self._known:
            raise Refusal(f"Memory {memory_id} is not among the known memories that you were given.")
        return self._known[memory_id]

    def group(self, ids: Sequence[int], sessions_needed: int) -> list[Observation]:
        for each in ids:
            if str(each) not in self._shown or each not in self._unused:
                raise Refusal(f"{each} is not in this batch, or is used already.")
        if not any(str(each) in self.open for each in ids):
            raise Refusal(f"Name at least one new {self.kind} that is still open.")
        group = [self._unused[each] for each in dict.fromkeys(ids)]
        if (count := self._sessions(group)) < sessions_needed:
            raise Refusal(f"Those are from {count} of the {sessions_needed} separate sessions needed. Call wait.")
        return group

    def commit(self, group: Sequence[Observation], wanted: Memory, reason: str) -> Memory:
        """A new memory or a changed one, which uses up the group."""
        with self.decide(*(each.id for each in group if str(each.id) in self.open)) as decision:
            if not all(find_session(self.database, each.session) for each in group):
                raise UserError("One of those sessions has been forgotten. Call wait.")
            if wanted.id:
                stored = decision.change(wanted, reason)
            else:
                new = replace(wanted, sources=joined_sources(map(_source, group)))
                stored = learn(self, decision, new, f"came up in {self._sessions(group)} sessions{reason}")
        self._known[stored.id] = stored
        for each in group:
            del self._unused[each.id]
        return stored

    def results(self) -> list[Memory]:
        return list(filter(self.is_result, active_memories(self.database, self.checkout)))

    def _entry(self, observation: Observation) -> str:
        return f"{observation.id} (session {self._origin(observation.session)}): {observation.text}"

    def _sessions(self, observations: Iterable[Observation]) -> int:
        return len({self._origin(each.session) for each in observations})

    def _origin(self, session_id: str) -> str:
        """A fork repeats its parent's messages, so they count as one session."""
        while parent := self._parents.get(session_id):
            session_id = parent
        return session_id


def _source(observation: Observation) -> Source:
    return Source(observation.session, observation.ref)
