"""Keeping one note on the architecture, and one on each main folder. They are memories of the category overview."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from longthread.background.dreamer.areas import ROOT, areas_of, changed_files, folder_hashes
from longthread.background.dreamer.default_branch import CommitTree
from longthread.background.dreamer.evidence import Evidence, checked
from longthread.background.dreamer.learning import changes_by_the_user, learn, own_changes
from longthread.background.dreamer.marked_section import MarkedFile
from longthread.background.dreamer.report import DreamReport
from longthread.background.dreamer.task import Item, Task
from longthread.background.llm import Refusal
from longthread.config.background import TaskOverrides
from longthread.config.config import load_config
from longthread.errors import UserError
from longthread.git import digest, find_root
from longthread.knowledge.memory.overview import ARCHITECTURE, overview_of
from longthread.store.dreams import Mark, folders_of
from longthread.store.memories import OVERVIEW, Memory, list_memories

_LONGEST_ARCHITECTURE, _LONGEST_NOTE = 900, 240  # characters
_MOST_LISTED = 60
_FOLDER = re.compile(r"`([^`]+)/`: ")
_QUOTED_PATH = re.compile(r"`([\w.@-]+(?:/[\w.@-]+)*(?:/|/[\w.@-]+\.\w+))`")


class Area(NamedTuple):
    folder: str
    note: Memory | None
    changed: list[str] | None  # since the note was last checked, if that is known


class MaintainDocs(Task[Area | Path]):
    largest_batch = 6
    reads_default_branch = True

    def items(self) -> list[Item[Area | Path]]:
        if not self.landed:
            self.scope = "no default branch was found"
            return []
        self.scope = f"{self.landed.branch} at {self.landed.head[:8]}"
        for path in self._files:
            if MarkedFile(path).is_edited:
                self.scope += f" (your edit to the marked section of {path.name} stands; empty it to get updates)"
        return [*self.fresh(self._areas(self.landed)), *self._outdated_files()]

    def settle(self, items: Sequence[Item[Area | Path]]) -> None:
        for item in items:
            if isinstance(item.subject, Path):
                self._publish(item.subject)
            elif item.subject.note and not item.stamp:
                with suppress(Refusal), self.decide(item.key) as decision:  # refused only if it was edited meanwhile
                    decision.change(replace(item.subject.note, status="archived"), "the folder is gone")

    def finish(self, result: DreamReport) -> None:
        for item in self._outdated_files() if self.changes else ():
            self.open[item.key] = item
            self._publish(Path(item.key))
        result.changes = self.changes

    def describe(self, item: Item[Area | Path]) -> str:
        folder, note, changed = self._area(item.subject)
        files = sorted(path for path in self.tree.tracked if folder == ROOT or path.startswith(f"{folder}/"))
        files.sort(key=lambda path: path.count("/"))
        lines = [f"Area {folder}", f"Files: {_listed(files)}", f"Its note: {note.text if note else 'none yet'}"]
        return "\n".join([*lines, f"Changed since: {_listed(changed)}"] if note and changed else lines)

    def tools(self) -> list[Callable[..., object]]:
        return [self.write_note, self.unchanged]

    def write_note(self, area: str, text: str, evidence: list[Evidence], reason: str) -> None:
        """The area's whole note, without its name in front. The evidence is from files that you have read."""
        folder, note, _ = self._area(self.subject(area))
        label, longest = (ARCHITECTURE, _LONGEST_ARCHITECTURE) if folder == ROOT else (f"`{folder}/`: ", _LONGEST_NOTE)
        text = text.strip().removeprefix(label)
        if not 0 < len(text) <= longest:
            raise Refusal(f"The note has {len(text):,} characters. It needs 1 to {longest}.")
        for name in _QUOTED_PATH.findall(text):
            if not any(f"/{name.rstrip('/')}/" in f"/{path}/" for path in self.tree.tracked):
                raise Refusal(f"The repository has no {name}.")
        proof = checked(self.tree, evidence)
        why = reason.strip() and f"{reason} At {self.tree.head[:8]}, {proof}"
        with self.decide(area) as decision:
            if note:
                decision.change(replace(note, text=label + text), why)
            else:
                # No anchor could stand for a whole folder. This task checks the note whenever the folder changes.
                new = Memory(project_id=self.checkout.project_id, text=label + text, independent=True)
                learn(self, decision, replace(new, category=OVERVIEW), why)

    def unchanged(self, area: str) -> None:
        """Its note is still right, or it needs none."""
        with self.decide(area):
            pass

    def undo(self, connection: Connection, way_back: str) -> bool:
        path, old, new, created = json.loads(way_back)
        try:
            return MarkedFile(Path(path)).take_back(old, new, created=created)
        except UserError:
            return False

    def _areas(self, landed: CommitTree) -> Iterator[Item[Area | Path]]:
        hashes, notes = folder_hashes(landed), self._notes()
        ours = {path.relative_to(find_root(path.parent) or path.parent).as_posix() for path in self._files}
        for folder in dict.fromkeys([ROOT, *areas_of(landed.tracked), *notes]):
            note, stamp, mark = notes.get(folder), hashes.get(folder, ""), self.marks.get(folder, Mark())
            if note and (note.pinned or any(not each.cause.undoes for each in changes_by_the_user(self, note))):
                continue
            note = note if note and note.status == "active" else None
            moved = stamp and mark.stamp != stamp and not mark.failures
            changed = changed_files(landed, folder, mark.stamp, stamp) if moved else None
            # To commit what we wrote is no change to the code.
            if (stamp or note) and (changed is None or set(changed) - ours):
                yield Item(folder, Area(folder, note, changed), stamp, note.text if note else "a first note")

    def _notes(self) -> dict[str, Memory]:
        """The newest for each folder, of any status. It is known by its first wording, whatever it says now."""
        stored = list_memories(self.database, self.checkout.project_id, ("active", "archived", "deleted"))
        by_id = {memory.id: memory for memory in stored}
        firsts = (change.after for change in own_changes(self) if not change.before and change.after.id in by_id)
        return {found[1] if (found := _FOLDER.match(first.text)) else ROOT: by_id[first.id] for first in firsts}

    @cached_property
    def _files(self) -> list[Path]:
        """Those that the user has opened to us, in any checkout of this project."""
        names = load_config(self.home.config_file).background.tasks.get(self.name, TaskOverrides()).write_to
        paths = [Path(name).expanduser() for name in names]
        if not all(path.is_absolute() for path in paths):
            raise UserError('write_to in config.toml takes whole paths, such as ["~/code/shop/ARCHITECTURE.md"].')
        roots = {find_root(Path(each).resolve()) for each in folders_of(self.database, self.checkout.project_id)}
        paths = [path.parent.resolve() / path.name for path in paths]
        return list(dict.fromkeys(path for path in paths if find_root(path.parent) in roots - {None}))

    def _body(self) -> str:
        notes = [each.text for each in overview_of(self.database, self.checkout) if each.shareable]
        return "\n".join(f"{text}\n" if text.startswith(ARCHITECTURE) else f"- {text}" for text in notes).strip()

    def _outdated_files(self) -> list[Item[Area | Path]]:
        body = self._body()
        files = (file for file in map(MarkedFile, self._files) if body and not file.is_edited)
        outdated = (file.path for file in files if file.section != file.section_for(body))
        return self.fresh(Item(str(path), path, digest(body), "its marked section") for path in outdated)

    def _publish(self, path: Path) -> None:
        body = self._body()
        try:
            with self.decide(str(path)) as decision:
                if not (file := MarkedFile(path)).is_edited:
                    way_back = [str(path), *file.put(file.section_for(body)), file.text is None]
                    decision.record(f"wrote the marked section of {path}", "its notes changed", json.dumps(way_back))
        except Refusal as fault:  # no model could help
            raise UserError(str(fault)) from None

    @staticmethod
    def _area(subject: Area | Path) -> Area:
        assert isinstance(subject, Area)  # code has settled the files
        return subject


def _listed(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _MOST_LISTED:,} more" if len(paths) > _MOST_LISTED else ""
    return ", ".join(paths[:_MOST_LISTED]) + more
