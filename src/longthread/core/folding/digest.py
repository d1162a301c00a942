"""The digest of a span, written by code: what was asked, done, changed and failed."""

import posixpath
import re
from collections.abc import Sequence

from longthread.core.actions import Change, Copy, Edit, Failure, Patch, Read, Run, Splice, Substitution, Write
from longthread.core.agents.traffic import Voice
from longthread.core.folding.blocks import Note, NoteKind
from longthread.core.folding.steps import Step, with_remarks
from longthread.core.messages import Media
from longthread.core.refs import ref_name
from longthread.core.text import one_line

_MOST_NAMES = 8
_LONG_PATH = re.compile(r"(?<![^ ])/(?:[^/ ]++/){2,}(?=[^/ ]++/[^/ ])")
_LINES: dict[Voice, tuple[NoteKind, int]] = {
    "user": ("asked", 140),
    "decision": ("asked", 140),
    "answer": ("answered", 240),
    "report": ("reported", 300),
}


def digest(steps: Sequence[Step]) -> list[Note]:
    notes: list[Note] = []
    files: dict[NoteKind, dict[str, int]] = {"read": {}, "changed": {}}
    failures: dict[str, int] = {}  # by command, the position of its last failure among the notes
    for step in with_remarks(steps):
        notes += _words(step)
        for call_id, actions in step.actions.items():
            for action in actions:
                match action:
                    case Read():
                        files["read"][posixpath.basename(action.path)] = step.ref
                    case Write() | Edit() | Patch() | Substitution() | Splice() | Change() | Copy():
                        files["changed"][posixpath.basename(action.path.rstrip("/"))] = step.call_refs[call_id]
                    case Run():
                        notes.append(Note(step.ref, "ran", _call_line(action.what, 100)))
                        if (
                            at := failures.pop(action.what, None)
                        ) is not None:  # or the old failure would seem to stand
                            ref, kind, text = notes[at].ref, notes[at].kind, notes[at].text
                            notes[at] = Note(ref, kind, f"{text} (run again in {ref_name(step.ref)})")
                    case Failure() if not step.says("event"):
                        failures[action.what] = len(notes)
                        text = f"{_call_line(action.what, 80)} => {one_line(action.why, 200)}"
                        notes.append(Note(step.ref, "failed", text))
    notes += [_file_note(kind, names) for kind, names in files.items() if names]
    return sorted(notes, key=lambda note: note.ref)


def _call_line(what: str, length: int) -> str:
    """Long paths keep their last two parts, so that they leave room for the rest."""
    line = _LONG_PATH.sub("…/", one_line(what, 3 * length))
    return line if len(line) <= length else f"{line[:length].rstrip()} […]"


def _words(step: Step) -> list[Note]:
    media = "".join(f"[{part.kind}] " for part in step.message.parts if isinstance(part, Media))
    notes = []
    for voice, text in step.says(*_LINES):
        kind, length = _LINES[voice]
        notes.append(Note(step.ref, kind, one_line(media + text if voice == "user" else text, length)))
    return notes


def _file_note(kind: NoteKind, refs: dict[str, int]) -> Note:
    names = sorted(refs, key=refs.__getitem__)
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return Note(refs[names[-1]], kind, one_line(", ".join(names[-_MOST_NAMES:]), 300) + more)
