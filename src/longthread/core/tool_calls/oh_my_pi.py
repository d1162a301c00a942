"""Oh My Pi's tools, which show a file as numbered lines under a tag, and edit it by those numbers."""

import re
from itertools import pairwise

from longthread.core.actions import Action, Change, Doubt, Plan, Read, Splice
from longthread.core.messages import Call, Result
from longthread.core.tool_calls import files, shell
from longthread.core.tool_calls.outcome import Outcome, plain_outcome
from longthread.jsontext import as_text

_HEADER = re.compile(r"^\[([^\n]+)#[0-9A-F]{4}\]$", re.MULTILINE)
_LINE = re.compile(r"(\d{1,9}):(.*)")
_SELECTOR = re.compile(r":(?:raw|conflicts|[-\d][-+,\d]*)$")
_OPERATION = re.compile(r"(?:PUT|CUT) ([1-9]\d{0,8})\.=(\d{1,9}):?|PUT ([<>])([1-9]\d{0,8}):")
_MOVE = re.compile(r"^MV [\"']?(.+?)[\"']?$", re.MULTILINE)
_FOOTER = re.compile(r"\n\nWall time: [\d.]+ seconds(?=\n\n|\Z)")
_CUT_LINE = 500  # characters; a line this long that ends in an ellipsis was cut


def is_read(call: Call, result: Result) -> bool:
    """`i` is the intent that it has the model state in each call."""
    return "i" in call.args or bool(_HEADER.match(result.text) or _SELECTOR.search(files.path_of(call.args)))


def read(call: Call, result: Result) -> list[Action]:
    """What comes without a tag may be a listing, a web page or a converted document."""
    if not (header := _HEADER.match(result.text)):
        return []
    asked, body = files.path_of(call.args), result.text[header.end() + 1 :]
    reads = _shown(_SELECTOR.sub("", asked), body)
    to_the_end = asked.endswith(":1-") or not _SELECTOR.search(asked)
    if to_the_end and reads and reads[0].start == 1 and len(reads[0].lines) == body.count("\n") + 1:
        return [Read(reads[0].path, reads[0].lines, whole=True)]
    return [*reads]


def is_edit(call: Call) -> bool:
    return bool(_HEADER.search(as_text(call.args.get("input"))))


def edit(call: Call, result: Result) -> list[Action]:
    # With a warning it has moved or repaired the edit, so only the lines that it shows are certain.
    is_as_asked = "\nWarnings:\n" not in result.text
    sections = _sections(as_text(call.args["input"]))
    paths = [path for path, _ in sections]
    actions: list[Action] = []
    for path, patch in sections:
        splices = _splices(path, patch) if is_as_asked and paths.count(path) == 1 else []
        actions += splices or [Change(path), *map(Change, _MOVE.findall(patch))]
    for shown, body in _sections(result.text):
        actions += _shown(shown, body) if shown in paths else [Doubt(shown)]
    return actions


def outcome(result: Result) -> Outcome | None:
    """None unless the result is of its shell. What follows the time is the exit code, or a notice of a cut."""
    if not (footers := list(_FOOTER.finditer(result.text))):
        return None
    if result.text[footers[-1].end() :]:
        failed = plain_outcome(result).failed
        return Outcome(result.text, failed, finished=failed)
    return Outcome(result.text[: footers[-1].start()], result.failed, finished=not result.failed)


def run(call: Call, ending: Outcome) -> list[Action]:
    return shell.run({"workdir": call.args.get("cwd")} | call.args, ending)


def plan(call: Call, result: Result) -> list[Action]:
    """A call names one change, and its result lists the whole plan."""
    return [Plan(result.text)] if "op" in call.args else []


def _sections(text: str) -> list[tuple[str, str]]:
    _, *parts = _HEADER.split(text)
    return list(zip(parts[::2], parts[1::2], strict=True))


def _shown(path: str, body: str) -> list[Read]:
    rows = filter(None, map(_LINE.fullmatch, body.strip("\n").partition("\n\n")[0].split("\n")))
    return files.runs(path, ((int(row[1]), row[2]) for row in rows if len(row[2]) < _CUT_LINE or row[2][-1] != "…"))


def _splices(path: str, patch: str) -> list[Splice]:
    """Bottom first, as the numbers are those before the edit. None if a part names a block or a register."""
    splices: list[Splice] = []
    for row in patch.strip("\n").split("\n"):
        if row.startswith("+") and splices:
            splices[-1].lines.append(row[1:])
        elif not (operation := _OPERATION.fullmatch(row)):
            return []
        elif operation[1]:
            splices.append(Splice(path, int(operation[1]), int(operation[2]) - int(operation[1]) + 1, []))
        else:
            splices.append(Splice(path, int(operation[4]) + (operation[3] == ">"), 0, []))
    splices.sort(key=lambda splice: splice.start, reverse=True)
    apart = all(above.start + max(above.count, 1) <= below.start for below, above in pairwise(splices))
    return splices if apart and all(splice.count >= 0 for splice in splices) else []
