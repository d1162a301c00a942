"""Marking a note as due once its condition holds."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property

from sqlalchemy import Connection

from longthread.background.dreamer.evidence import Evidence, checked
from longthread.background.dreamer.task import Item, Task
from longthread.background.llm import Refusal
from longthread.core.text import one_line
from longthread.git import digest, git
from longthread.knowledge.memory.notes import open_notes
from longthread.redaction import redact
from longthread.store.notes import Note, record_check

_MOST_FACTS = 30  # of each kind
_OF_TIME = re.compile(
    r"\b(?:20\d\d|\d\d?(?:st|nd|rd|th)|q[1-4]|tomorrow|\w*days?|week\w*|months?|years?|jan|feb|mar|apr|may|jun|jul|aug"
    r"|sept?|oct|nov|dec|\w+uary|march|april|june|july|august|\w+[mo]ber)\b",
    re.IGNORECASE,
)


class EvaluateSmartNotes(Task[Note]):
    largest_batch = 10
    reads_default_branch = True

    def items(self) -> list[Item[Note]]:
        self.scope = "notes that wait for a condition"
        waiting = [note for note in open_notes(self.database, self.checkout) if not note.due]
        return self.fresh(Item(str(note.id), note, self._stamp(note), note.condition) for note in waiting)

    def preface(self, batch: Sequence[Item[Note]]) -> str:
        return "\n".join(["Facts:", self._today, *self._history])

    def describe(self, item: Item[Note]) -> str:
        note = item.subject
        return (
            f"Note {note.id}, left on {date.fromtimestamp(note.created_at)}: {note.text}\nCondition: {note.condition}"
        )

    def tools(self) -> list[Callable[..., object]]:
        return [self.due, self.not_yet]

    def due(
        self,
        id: int,
        reason: str,
        evidence: Sequence[Evidence] = (),
        facts: Sequence[str] = (),
        absent: Sequence[str] = (),
    ) -> None:
        """The condition holds. Show it by lines of files or of the facts, or by paths or texts that are absent."""
        note = self.subject(id)
        proofs = [checked(self.tree, evidence)] if evidence else []
        proofs += [*map(self._fact, facts), *map(self._absence, absent)]
        if not (proofs and reason.strip()):
            raise Refusal("Give a reason, and evidence, facts or what is absent. Without proof, call not_yet.")
        why = one_line(redact(f"{reason} {'; '.join(proofs)}"), 1_000)
        with self.decide(id) as decision:
            if record_check(decision.connection, id, met=True, evidence=why):
                # A change that names a session is purged with it.
                origin = f" of session {note.session_id}" if note.session_id else ""
                decision.record(f"note {id}{origin} is due", why, way_back=str(id))

    def not_yet(self, id: int) -> None:
        """The condition does not hold, or nothing here can tell."""
        with self.decide(id) as decision:
            record_check(decision.connection, id, met=False, evidence="")

    def undo(self, connection: Connection, way_back: str) -> bool:
        return record_check(connection, int(way_back), met=False, evidence="")

    def _stamp(self, note: Note) -> str:
        """A note is looked at again when the repository has moved, or each day if time may be what it waits for."""
        daily = _OF_TIME.search(note.condition) or not self.tree.head
        return digest(repr([self._history, self._today if daily else ""]))

    @cached_property
    def _today(self) -> str:
        return f"Today is {date.today():%A, %Y-%m-%d}."

    @cached_property
    def _history(self) -> list[str]:
        if not (head := self.tree.head):
            return []
        refs = "for-each-ref", "--sort=-creatordate", f"--count={_MOST_FACTS}"
        questions = (
            (*refs, "--format=Tag %(refname:short) exists.", "refs/tags"),
            (*refs, f"--merged={head}", "--format=Branch %(refname:short) has no unmerged commit.", "refs/heads"),
            ("log", "--no-show-signature", f"-{_MOST_FACTS}", "--format=Commit %h of %cs: %s", head, "--"),
        )
        lines = (line for question in questions for line in (git(self.tree.root, *question) or "").splitlines())
        return [one_line(redact(line), 200) for line in lines]

    def _fact(self, line: str) -> str:
        if line.strip() not in (self._today, *self._history):
            raise Refusal(f"{line[:80]!r} is not among the facts. Copy a whole line exactly.")
        return line.strip()

    def _absence(self, text: str) -> str:
        for path in sorted(self.tree.tracked):
            if text in path or text in (self.tree.read(path) or ""):
                raise Refusal(f"{text[:80]!r} is not absent: see {path}.")
        return f"no file has `{one_line(text, 160)}`"
