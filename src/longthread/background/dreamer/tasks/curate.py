"""Merging, splitting, rewriting and archiving memories, one category in each run."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date

from msgspec.structs import replace

from longthread.background.dreamer.learning import joined_sources, learn, own_changes
from longthread.background.dreamer.likeness import Likeness, names_missing
from longthread.background.dreamer.report import DreamReport
from longthread.background.dreamer.task import Item, Task, memory_item
from longthread.background.llm import Refusal
from longthread.knowledge.memory.anchors import joined
from longthread.knowledge.memory.standing import active_memories
from longthread.store.memories import CATEGORIES, OVERVIEW, PRIMERS, Change, Memory

_OTHER = "other"  # for categories that this version does not know
_ROTATION = (*(name for name in CATEGORIES if name not in (OVERVIEW, PRIMERS)), _OTHER)
_MOST_ATTEMPTS = 3
_MOST_NEIGHBOURS, _MOST_PARTS = 20, 6


class Curate(Task[Memory]):
    """The items are a category's new and reworded memories. Each batch also sees the most similar of the rest, so twins
    meet however they were cut. The cursor is the category whose turn it is, and how often it has failed.
    """

    reads_repository = False

    def items(self) -> list[Item[Memory]]:
        own = [memory for memory in active_memories(self.database, self.checkout) if memory.scope == "project"]
        # Or it would polish its own wording for ever.
        curated = {(change.after.id, change.after.fingerprint) for change in own_changes(self) if _reworded(change)}
        due = self.fresh(memory_item(each) for each in own if not each.pinned)
        due = [item for item in reversed(due) if (item.subject.id, item.stamp) not in curated]
        turn, _, attempts = self.cursor.partition(" ")
        start = _ROTATION.index(turn) if turn in _ROTATION else 0
        waiting = {_bucket(item.subject) for item in due}
        self._category = next((name for name in _ROTATION[start:] + _ROTATION[:start] if name in waiting), "")
        if not self._category:
            return []
        self._attempts = int(attempts) if self._category == turn else 0
        self._members = {memory.id: memory for memory in own if _bucket(memory) == self._category}
        self._likeness = Likeness(memory.text for memory in self._members.values())
        self.scope = f"category {self._category} ({len(self._members):,} in all)"
        items = [item for item in due if item.subject.id in self._members]
        self._keys = {item.key for item in items}
        return items

    def finish(self, result: DreamReport) -> None:
        if not self._category:
            return
        if result.ok or self._attempts + 1 >= _MOST_ATTEMPTS:
            self.move_cursor(f"{_ROTATION[(_ROTATION.index(self._category) + 1) % len(_ROTATION)]} 0")
        else:
            self.move_cursor(f"{self._category} {self._attempts + 1}")

    def next_batch(self, waiting: Sequence[Item[Memory]], size: int) -> Sequence[Item[Memory]]:
        return self._likeness.cluster(waiting, lambda item: item.title, size)

    def preface(self, batch: Sequence[Item[Memory]]) -> str:
        undecided = self._keys - self.decided
        settled = (memory for memory in self._members.values() if str(memory.id) not in undecided)
        near = self._likeness.nearest([item.title for item in batch], settled, lambda m: m.text, _MOST_NEIGHBOURS)
        self._shown = {memory.id for memory in (*near, *(item.subject for item in batch))}
        return "\n".join(f"Settled memory {_entry(memory)}" for memory in near)

    def describe(self, item: Item[Memory]) -> str:
        return f"Memory {_entry(item.subject)}"

    def tools(self) -> list[Callable[..., object]]:
        return [self.keep, self.merge, self.archive, self.rewrite, self.split]

    def keep(self, ids: list[int]) -> None:
        """These memories are fine as they are."""
        with self.decide(*ids):
            pass

    def merge(self, survivor: int, others: list[int], text: str, reason: str) -> None:
        """The survivor takes `text`, which says all that it and the others say. The others are archived."""
        kept, absorbed = self._changeable(survivor), [self._changeable(each) for each in dict.fromkeys(others)]
        if not absorbed or kept in absorbed:
            raise Refusal("Name at least one other memory, and do not name the survivor among them.")
        _check_wording([kept, *absorbed], text)
        merged = replace(
            _heir(kept, absorbed),
            text=text,
            anchors=joined(kept.anchors, (anchor for each in absorbed for anchor in each.anchors)),
            independent=all(each.independent for each in (kept, *absorbed)),
            shareable=all(each.shareable for each in (kept, *absorbed)),
        )
        self._supersede(absorbed, merged, self._open_among(survivor, *others), "merged into", reason)

    def archive(self, id: int, survivor: int, reason: str) -> None:
        """The survivor, as it stands, repeats or replaces the memory."""
        loser, kept = self._changeable(id), self._member(survivor)
        if id == survivor:
            raise Refusal("A memory cannot be its own survivor.")
        wanted = kept if kept.pinned else _heir(kept, [loser])
        self._supersede([loser], wanted, self._open_among(id, survivor)[:1], "gave way to", reason)

    def rewrite(self, id: int, text: str, reason: str) -> None:
        """Say the same more clearly."""
        memory = self._changeable(id)
        _check_wording([memory], text)
        with self.decide(id) as decision:
            stored = decision.change(replace(memory, text=text), reason)
        self._note([stored])

    def split(self, id: int, texts: list[str], reason: str) -> str:
        """The memory holds several facts. It keeps the first text, and each of the others becomes a new memory."""
        memory = self._changeable(id)
        if not 2 <= len(texts) <= _MOST_PARTS:
            raise Refusal(f"Give 2 to {_MOST_PARTS} texts.")
        _check_wording([memory], " ".join(texts))
        first, *rest = (_part(memory, text) for text in texts)
        with self.decide(id) as decision:
            stored = [decision.change(first, reason)]
            why = f"split from memory {id}: {reason}"
            stored += [learn(self, decision, replace(part, id=0, version=0), why) for part in rest]
        self._note(stored)
        return f"They are memories {', '.join(str(each.id) for each in stored)}."

    def _supersede(self, losers: Sequence[Memory], heir: Memory, keys: Sequence[int], how: str, reason: str) -> None:
        if not reason.strip():
            raise Refusal("Give a reason: the user reads it in the history.")
        with self.decide(*keys) as decision:
            why = f"{how} memory {heir.id}: {reason}"
            stored = [decision.change(replace(each, status="archived"), why) for each in losers]
            # Even if it is unchanged: that proves that the survivor is still there, and still says the same.
            stored.append(decision.change(heir, f"took over from {', '.join(str(m.id) for m in losers)}: {reason}"))
        self._note(stored)

    def _note(self, stored: Iterable[Memory]) -> None:
        for memory in stored:
            if memory.status == "active":
                self._members[memory.id] = memory
                self._shown.add(memory.id)
            else:
                del self._members[memory.id]

    def _member(self, memory_id: int) -> Memory:
        if memory_id not in self._shown or memory_id not in self._members:
            raise Refusal(f"Memory {memory_id} is not in this batch, or is archived. Use the ids that you were given.")
        return self._members[memory_id]

    def _changeable(self, memory_id: int) -> Memory:
        if (memory := self._member(memory_id)).pinned:
            raise Refusal(f"Memory {memory_id} is pinned, so only the user changes it.")
        return memory

    def _open_among(self, *ids: int) -> list[int]:
        if not (still_open := [each for each in ids if str(each) in self.open]):
            raise Refusal("All of those are settled. Name at least one memory that is still open.")
        return still_open


def _bucket(memory: Memory) -> str:
    return memory.category if memory.category in CATEGORIES else _OTHER


def _reworded(change: Change) -> bool:
    return not change.before or change.before.text != change.after.text


def _entry(memory: Memory) -> str:
    return f"{memory.id} ({'pinned, ' * memory.pinned}from {date.fromtimestamp(memory.created_at)}): {memory.text}"


def _heir(survivor: Memory, others: Sequence[Memory]) -> Memory:
    everyone = (*others, survivor)
    sources = joined_sources(source for each in everyone for source in each.sources)
    return replace(survivor, sources=sources, importance=max(each.importance for each in everyone))


def _part(memory: Memory, text: str) -> Memory:
    """The anchors keep their old hashes, so a doubtful memory does not come out clean."""
    named = (each for each in memory.anchors if (each.symbol.rpartition(".")[2] or each.path) in text)
    return replace(memory, text=text, anchors=tuple(named) or memory.anchors)


def _check_wording(originals: Sequence[Memory], text: str) -> None:
    before = " ".join(memory.text for memory in originals)
    if lost := names_missing(before, text):
        raise Refusal(f"The new wording loses {', '.join(lost)}. Keep every name and number.")
    if invented := names_missing(text, before):
        raise Refusal(f"The new wording adds {', '.join(invented)}. Say only what the memories say.")
