"""Learning memories. One that is known already stays as it is; one that was put away stays away."""

import os
import time
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from longthread.errors import UserError
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.anchors import NO_CODE, AnchorFinder, renewed
from longthread.knowledge.memory.changes import IMPORT, USER, commit
from longthread.knowledge.memory.draft import Draft, project_of
from longthread.knowledge.memory.source_turn import files_of_turn
from longthread.knowledge.memory.wording import clean, fingerprint
from longthread.store import memories
from longthread.store.database import Database
from longthread.store.journal import batches
from longthread.store.memories import Anchor, Cause, Memory
from longthread.store.projects import Checkout

# The last three leave the store as it was.
Effect = Literal["added", "merged", "updated", "restored", "archived", "deleted", "corrected"]

_MOST_SOURCES = 20
_PREFERENCE = ("active", "deleted", "archived")


class Added(NamedTuple):
    outcome: Effect
    memory: Memory


def add_memories(
    database: Database, checkout: Checkout, drafts: Sequence[Draft], cause: Cause, *, trusted: bool = False
) -> list[Added]:
    """One result for each draft. Every text and file is checked before anything is stored.

    An import may change private, pinned and user memories only if it is `trusted`.
    """
    drafts = [replace(draft, text=clean(draft.text)) for draft in drafts]
    texts = (draft.text for draft in drafts)
    finder = AnchorFinder(WorkingTree(Path(checkout.path)), texts) if database.sees_code else None
    proposals = [(draft, _propose(database, checkout, finder, draft)) for draft in drafts]
    results = []
    for batch in batches(proposals):
        with database.write() as connection:
            memories.hold(connection, checkout.project_id)
            learner = _Learner(connection, checkout, cause, trusted=trusted)
            results += [learner.learn(draft, memory) for draft, memory in batch]
    return results


def _propose(database: Database, checkout: Checkout, finder: AnchorFinder | None, draft: Draft) -> Memory:
    personal = draft.scope == "user"
    if personal and draft.files:
        raise UserError("A memory of the user's holds in every project, so it cannot rest on a file. Drop one of them.")
    memory = Memory(
        project_id=None if personal else project_of(checkout),
        text=draft.text,
        fingerprint=fingerprint(draft.text),
        shareable=not personal,
        independent=draft.independent,
        status="archived" if draft.archived else "active",
        created_at=draft.created_at if 0 < draft.created_at < time.time() else 0,
        sources=draft.sources,
    )
    if finder is None:  # the dreamer anchors it later, on a member's machine
        if draft.files:
            raise UserError(NO_CODE)
    elif draft.anchors and not personal:
        adopted = (_adopt(finder.tree, each, draft.text) for each in draft.anchors)
        memory = replace(memory, anchors=tuple(filter(None, adopted)))
    elif not personal and not draft.independent:
        nearby = files_of_turn(database, finder.tree, draft.sources[-1]) if draft.sources else ()
        memory = replace(memory, anchors=finder.find(draft.text, draft.files, nearby))
    return replace(memory, **draft.settings(checkout))


def _adopt(tree: WorkingTree, anchor: Anchor, words: str) -> Anchor | None:
    """An anchor from an export keeps its hashes, so that a memory that was doubtful there is doubtful here."""
    anchor = replace(anchor, file_digest="", commit="", text="")
    path = PurePosixPath(anchor.path)
    if path.is_absolute() or ".." in path.parts or not anchor.path.isprintable():
        return None
    if any(name not in words and name not in words.lower() for name in anchor.names):
        return None
    if anchor.basis in ("name", "absent") and not (anchor.names and all(anchor.names)):
        return None
    if not path.parts:
        return anchor if anchor.basis == "absent" and not anchor.path else None
    if anchor.path not in tree.tracked and os.path.lexists(tree.root / path) and not anchor.path.endswith("/"):
        return None
    same = [now for now in renewed(tree, [anchor], words) if now.digest and now.digest == anchor.digest]
    return replace(same[0], confirmed=anchor.confirmed) if same else anchor


class _Learner:
    def __init__(self, connection: Connection, checkout: Checkout, cause: Cause, *, trusted: bool) -> None:
        self._connection, self._checkout, self._cause, self._trusted = connection, checkout, cause, trusted
        # An old export must not bring back what anyone has since put right, nor a model what the user has.
        authors = {USER: (), IMPORT: None}.get(cause.author, (USER, IMPORT))
        self._corrected = memories.former_wordings(connection, checkout.project_id, authors)

    def learn(self, draft: Draft, new: Memory) -> Added:
        if known := self._find(new.fingerprint):
            if known.status == "active":
                return self._merge(known, draft, new)
            if self._cause.author == USER and known.text:
                return Added("restored", self._restore(known, new))
            if self._cause.author == USER or self._undone_import(known):
                return Added("restored", self._rewrite(known, draft, new))
            return Added(known.status, known)
        if corrected := memories.find_memory(self._connection, self._corrected.get(new.fingerprint, 0)):
            return Added("corrected", corrected)
        edited = self._find(draft.key) if draft.key else None
        if edited and edited.status == "active" and edited.project_id == new.project_id and self._may_edit(edited):
            return Added("updated", self._rewrite(edited, draft, new))
        return Added("added", commit(self._connection, new, self._cause))

    def _find(self, fingerprint: str) -> Memory | None:
        twins = memories.find_duplicates(self._connection, self._checkout.project_id, fingerprint)
        return min(twins, key=lambda twin: _PREFERENCE.index(twin.status), default=None)

    def _undone_import(self, known: Memory) -> bool:
        if self._cause.author != IMPORT or not self._may_edit(known):
            return False
        changes = memories.list_changes(self._connection, memory_id=known.id)
        return bool(changes) and changes[-1].cause.undoes == changes[0].id

    def _may_edit(self, known: Memory) -> bool:
        """A file from a clone speaks only for the memories that could have been exported to it."""
        return self._trusted or (known.scope == "project" and known.shareable and not known.pinned)

    def _merge(self, known: Memory, draft: Draft, new: Memory) -> Added:
        """Saying it again is no proof that it is still true, and no wish to change it. It only gains a source."""
        if self._cause.author == USER or (self._cause.author == IMPORT and not self._may_edit(known)):
            return Added("merged", known)
        wanted = replace(known, sources=tuple(dict.fromkeys(known.sources + new.sources))[:_MOST_SOURCES])
        if not (known.anchors or known.independent):
            wanted = replace(wanted, anchors=new.anchors)
        if self._trusted:
            wanted = replace(wanted, **draft.settings(self._checkout))
        elif self._cause.author == IMPORT:  # the heading above a bullet is there for a reviewer to see
            wanted = replace(wanted, category=draft.category or known.category)
        cause = replace(self._cause, reason=self._cause.reason or "said again")
        return Added("merged", commit(self._connection, wanted, cause))

    def _restore(self, known: Memory, new: Memory) -> Memory:
        """Bring a known memory back as it was. It may become private, but never shareable."""
        wanted = replace(known, text=new.text, anchors=new.anchors, status="active")
        return commit(self._connection, replace(wanted, shareable=known.shareable and new.shareable), self._cause)

    def _rewrite(self, known: Memory, draft: Draft, new: Memory) -> Memory:
        status = new.status if self._trusted or known.status != "active" else known.status
        wanted = replace(known, text=new.text, anchors=new.anchors, status=status, project_id=new.project_id)
        return commit(self._connection, replace(wanted, **draft.settings(self._checkout)), self._cause)
