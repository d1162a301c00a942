"""Gemini CLI's ways of giving a file and a command's output."""

import re

from longthread.core.actions import Action, Read
from longthread.core.messages import Call, Result
from longthread.core.tool_calls import files, shell
from longthread.core.tool_calls.outcome import Outcome, is_refusal

_PARTIAL = re.compile(
    r"\nIMPORTANT: The file content has been truncated\.\nStatus: Showing lines (\d{1,9})-.*?"
    r"\n--- FILE CONTENT \(truncated\) ---\n",
    re.DOTALL,
)
_PROJECT_RULES = "\n\n--- Newly Discovered Project Context ---\n"
_CUT_OFF = "\n... [Tool output truncated"
_CUT_LINE = "... [truncated]"
_NOT_THE_FILE = re.compile(
    r"<tool_output_masked>|Output too large\. |Cannot display content|Binary content|\[longthread: "
)
_NUMBERED = re.compile(r" *1(?:\t|→)")
_OUTPUT = re.compile(r"(?:<untrusted_context>\n)?Output: ")
_ENDING = re.compile(
    r"(?:\nExit Code: (?P<code>-?\d+))?(?P<signal>\nSignal: .*)?(?:\nBackground PIDs: .*)?"
    r"(?:\nProcess Group PGID: .*)?(?:\n</untrusted_context>)?\Z"
)
_LONGEST_ENDING = 500  # characters


def read(call: Call, result: Result) -> list[Action]:
    """Other agents have a `read_file` too. This one names its argument `file_path`, and numbers no lines."""
    if "file_path" not in call.args or {"offset", "limit"} & call.args.keys() or _NUMBERED.match(result.text):
        return files.read(call, result)
    if result.media or _NOT_THE_FILE.match(result.text):
        return []
    path, partial = files.path_of(call.args), _PARTIAL.match(result.text)
    text, cut_off, _ = result.text[partial.end() if partial else 0 :].partition(_PROJECT_RULES)[0].partition(_CUT_OFF)
    lines = text.split("\n")[: -1 if cut_off else None]
    if not (partial or cut_off):
        return [Read(path, lines, whole=True)]
    numbered = enumerate(lines, int(partial[1]) if partial else 1)
    return [*files.runs(path, ((number, line) for number, line in numbered if not line.endswith(_CUT_LINE)))]


def run(call: Call, result: Result) -> list[Action]:
    return shell.run({"workdir": call.args.get("dir_path")} | call.args, _outcome(result))


def _outcome(result: Result) -> Outcome:
    text, opening = result.text, _OUTPUT.match(result.text)
    ending = _ENDING.search(text, max(len(text) - _LONGEST_ENDING, 0))
    if not (opening and ending and ending[0]):  # it was refused, stopped, cut off or sent to the background
        return Outcome(text, result.failed or is_refusal(text) or "cancelled" in text[:100])
    printed = text[opening.end() : ending.start()]
    failed = result.failed or bool(ending["signal"] or int(ending["code"] or 0))
    return Outcome("" if printed == "(empty)" else printed, failed, finished=not ending["signal"])
