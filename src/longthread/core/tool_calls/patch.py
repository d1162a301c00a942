"""The `*** Begin Patch` format of `apply_patch`."""

import re

from longthread.core.actions import Change, Copy, FileAction, Hunk, Patch, Write

_SECTION = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)
_MOVE = "*** Move to: "
_MOST_HUNKS = 200  # each one may cost a pass over the file


def read_patch(text: str) -> list[FileAction]:
    """What the patch did, given that it applied."""
    _, *sections = _SECTION.split(text.replace("\r\n", "\n").partition("\n*** End Patch")[0])
    actions: list[FileAction] = []
    for verb, name, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        path, lines = name.strip(), body.rstrip("\n").split("\n") if body else []
        if verb == "Add" and all(line.startswith("+") for line in lines):
            actions.append(Write(path, "".join(f"{line[1:]}\n" for line in lines)))
            continue
        if lines and lines[0].startswith(_MOVE):
            source, path = path, lines.pop(0).removeprefix(_MOVE).strip()
            actions += [Copy(path, source), Change(source)]
        hunks = _hunks(lines) if verb == "Update" else []
        actions.append(Patch(path, hunks) if 0 < len(hunks) <= _MOST_HUNKS else Change(path))
    return actions


def _hunks(lines: list[str]) -> list[Hunk]:
    hunks = [Hunk()]
    for line in lines:
        mark, text = line[:1], line[1:]
        if line.startswith("@@"):
            if hunks[-1].old or hunks[-1].new:
                hunks.append(Hunk())
            hunks[-1].after += [line[3:]] * bool(line[3:].strip())
        elif line.strip() == "*** End of File":
            hunks[-1].at_end = True
        elif mark in ("", " ", "-", "+"):
            hunks[-1].old += [text] * (mark != "+")
            hunks[-1].new += [text] * (mark != "-")
        else:
            return []
    return [hunk for hunk in hunks if hunk.old or hunk.new]
