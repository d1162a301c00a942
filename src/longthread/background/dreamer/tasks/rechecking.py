"""What `verify` and `verify-broad` share: the verdicts, and the evidence that each needs."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from longthread.background.dreamer.drift import Drift, DriftFinder
from longthread.background.dreamer.evidence import Evidence, checked
from longthread.background.dreamer.task import Item, Task
from longthread.background.llm import Refusal
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.anchors import AnchorFinder, joined, renewed, vouched_before
from longthread.knowledge.memory.differences import place_of
from longthread.knowledge.memory.report import places
from longthread.knowledge.memory.standing import active_memories
from longthread.store.dreams import folders_of
from longthread.store.memories import OVERVIEW, PRIMERS, Anchor, Memory

_LONGEST_EXCERPT = 5_000  # characters


class Case(NamedTuple):
    memory: Memory
    drifts: list[Drift]


class Rechecking(Task[Case]):
    largest_batch = 20
    reads_default_branch = True

    @cached_property
    def checkouts(self) -> list[WorkingTree]:
        folders = map(Path, folders_of(self.database, self.checkout.project_id))
        return list({tree.root: tree for tree in map(WorkingTree, filter(Path.is_dir, folders))}.values())

    def covers(self, memory: Memory) -> bool:
        return memory.category not in (OVERVIEW, PRIMERS)

    def cases(self) -> list[Case]:
        """The project's memories, less those that are about work which has not landed."""
        if not self.landed:
            self.scope = "no default branch was found"
            return []
        finder, memories = DriftFinder(self.landed, self.checkouts), active_memories(self.database, self.checkout)
        cases = [
            Case(memory, finder.of(memory)) for memory in memories if memory.scope == "project" and self.covers(memory)
        ]
        ready = [case for case in cases if all(drift.fate != "in flight" for drift in case.drifts)]
        self.scope = f"{self.landed.branch} at {self.landed.head[:8]}"
        if waiting := len(cases) - len(ready):
            self.scope += f" ({waiting:,} left out until their code is on it)"
        return ready

    def describe(self, item: Item[Case]) -> str:
        memory, drifts = item.subject
        lines = [f"Memory {memory.id}{' (pinned)' * memory.pinned}: {memory.text}"]
        lines.append(f"It rests on {places(memory.anchors) or 'no known file'}.")
        for drift in drifts:
            place = place_of(drift.anchor, drift.path)
            lines.append(f"{place} {'is gone' if drift.after is None else 'has changed'}:\n{excerpt(drift.diff())}")
        return "\n".join(lines)

    def tools(self) -> list[Callable[..., object]]:
        return [self.keep, self.update, self.archive, self.unsure]

    def keep(self, id: int, evidence: list[Evidence], reason: str) -> None:
        """The memory is still true. The evidence is from the code as it is now."""
        memory = self.subject(id).memory
        proof = checked(self.tree, evidence)
        anchors = self._anchors(memory, memory.text, evidence) if self.subject(id).drifts else memory.anchors
        self._commit(replace(memory, anchors=anchors), reason, proof)

    def update(self, id: int, text: str, evidence: list[Evidence], reason: str) -> None:
        """The memory is out of date, and `text` is its whole new wording."""
        memory = self.subject(id).memory
        proof = self._against(self.subject(id), evidence)
        self._commit(replace(memory, text=text, anchors=self._anchors(memory, text, evidence)), reason, proof)

    def archive(self, id: int, evidence: list[Evidence], reason: str) -> None:
        """What the memory describes no longer exists, and nothing has taken its place."""
        memory = self.subject(id).memory
        if memory.pinned:
            raise Refusal(f"Memory {id} is pinned, so only the user puts it away. Call update or unsure.")
        self._commit(replace(memory, status="archived"), reason, self._against(self.subject(id), evidence))

    def unsure(self, id: int) -> None:
        """You looked, and the code does not settle it. The memory stays as it is."""
        with self.decide(id):
            pass

    def _against(self, case: Case, evidence: Sequence[Evidence]) -> str:
        """The evidence for changing a memory, in words. Where its code has changed, it must show that change."""
        if not case.drifts:
            proof = checked(self.tree, evidence)
            # With no anchor to tell, the memory may be about an edit to these very lines that is yet to land.
            for tree in () if case.memory.anchors else self.checkouts:
                if any(tree.digest(each.path) != self.tree.digest(each.path) for each in evidence):
                    raise Refusal("Work on that file is under way, and the memory may be about it. Call unsure.")
            return proof
        of_the_change = [each for each in evidence if any(_shows(each, drift) for drift in case.drifts)]
        if not of_the_change:
            raise Refusal("Quote a line that the diff adds or removes. If none bears on the memory, call keep.")
        if others := [each for each in evidence if each not in of_the_change]:
            checked(self.tree, others)
        return "; ".join(map(str, evidence))

    def _anchors(self, memory: Memory, text: str, evidence: Iterable[Evidence]) -> tuple[Anchor, ...]:
        """The old places, and what the new text names. If one is gone, the evidence says where to look."""
        old = renewed(self.tree, memory.anchors, text)
        if text == memory.text and len(old) == len(memory.anchors):
            return vouched_before(old, memory.anchors)
        cited = sorted({each.path for each in evidence if self.tree.digest(each.path)})
        finder = AnchorFinder(self.tree, [text])
        return joined(old, finder.find(text, nearby={*cited, *(each.path for each in old)})) or finder.find(text, cited)

    def _commit(self, wanted: Memory, reason: str, proof: str) -> None:
        with self.decide(wanted.id) as decision:
            decision.change(wanted, reason.strip() and f"{reason} At {self.tree.head[:8]}, {proof}")


def excerpt(text: str) -> str:
    return text if len(text) <= _LONGEST_EXCERPT else f"{text[:_LONGEST_EXCERPT]}\n[Cut. Read the file for the rest.]"


def _shows(evidence: Evidence, drift: Drift) -> bool:
    if evidence.path not in (drift.path, drift.anchor.path):
        return False
    # A line may be added or removed though one like it stays, or it may only move.
    marked = [line[1:] for line in drift.diff().split("\n") if line.startswith(("+", "-"))]
    in_a_marked_line = any(evidence.is_in(line) for line in marked)
    return in_a_marked_line or evidence.is_in(drift.before) != evidence.is_in(drift.after or "")
