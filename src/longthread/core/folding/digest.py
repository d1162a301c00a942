"""The digest of a span, written by code: what was asked, done, changed and failed."""

import posixpath
from collections.abc import Sequence

from longthread.core.actions import Change, Copy, Edit, Failure, Patch, Read, Run, Splice, Substitution, Write
from longthread.core.folding.blocks import Note, NoteKind
from longthread.core.folding.steps import Step
from longthread.core.messages import Media
from longthread.core.text import one_line

_MOST_NAMES = 8
_SUBAGENT_TOOLS = ("task", "agent", "subagent", "invoke_agent")  # their result is a summary already


def digest(steps: Sequence[Step]) -> list[Note]:
    notes: list[Note] = []
    files: dict[NoteKind, dict[str, int]] = {"read": {}, "changed": {}}
    for position, step in enumerate(steps):
        notes += _words(step, steps[position + 1] if position + 1 < len(steps) else None)
        for call_id, actions in step.actions.items():
            for action in actions:
                match action:
                    case Read():
                        files["read"][posixpath.basename(action.path)] = step.ref
                    case Write() | Edit() | Patch() | Substitution() | Splice() | Change() | Copy():
                        files["changed"][posixpath.basename(action.path.rstrip("/"))] = step.call_refs[call_id]
                    case Run() if action.what.split(" ")[0].lower() in _SUBAGENT_TOOLS:
                        report = next(result.text for result in step.message.results if result.id == call_id)
                        notes.append(Note(step.ref, "reported", one_line(report, 300)))
                    case Run():
                        notes.append(Note(step.ref, "ran", one_line(action.what, 100)))
                    case Failure():
                        text = f"{one_line(action.what, 80)} => {one_line(action.why, 120)}"
                        notes.append(Note(step.ref, "failed", text))
    notes += [_file_note(kind, names) for kind, names in files.items() if names]
    return sorted(notes, key=lambda note: note.ref)


def _words(step: Step, following: Step | None) -> list[Note]:
    message = step.message
    if message.role == "user":
        attached = "".join(f"[{part.kind}] " for part in message.parts if isinstance(part, Media))
        text = attached + message.text
        return [Note(step.ref, "asked", one_line(text, 140))] if text.strip() else []
    if message.role == "system" or not message.text.strip():
        return []
    if message.calls or (following and following.message.role == "assistant"):
        return [Note(step.ref, "said", one_line(message.text, 120))]
    return [Note(step.ref, "answered", one_line(message.text, 240))]


def _file_note(kind: NoteKind, refs: dict[str, int]) -> Note:
    names = sorted(refs, key=refs.__getitem__)
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return Note(refs[names[-1]], kind, one_line(", ".join(names[-_MOST_NAMES:]), 300) + more)
