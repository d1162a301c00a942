"""How a call ended, and what it printed, out of each agent's wrapping."""

import re
from typing import NamedTuple

from longthread.core.messages import Result
from longthread.jsontext import JsonObject, as_object, loads

_BAD_EXIT = re.compile(r"\AExit code:? -?[1-9]\d*$|^(?:Command|Process) exited with code -?[1-9]\d*\s*\Z", re.MULTILINE)
# What agents put in place of the result of a call that they did not run, or broke off.
_NOT_RUN = (
    r"Skipped due to |Tool (?:call )?was not executed|Tool execution was blocked|Tool \S+ not found"
    r"|\[Operation Cancelled\]|The user (?:rejected|doesn't)|Validation failed for"
)
_BROKEN_OFF = r"No result provided|Tool execution aborted|\[(?:Tool execution was|Request) interrupted"
_SKIPPED = re.compile(_NOT_RUN)
_STOPPED = re.compile(
    rf"\A(?:<tool_use_error>|{_NOT_RUN}|{_BROKEN_OFF})"
    r"|^Command (?:aborted|timed out after \d+ seconds)\s*\Z",
    re.MULTILINE,
)
_REFUSAL = re.compile(
    r'\s*(?:<tool_use_error>|\{"error":\{"type":'
    rf"|{_NOT_RUN}|{_BROKEN_OFF}|(?-i:E[A-Z]{{3,12}}: )"
    r"|(?:error|failed|cannot|could not|unable to|no changes|enoent|eisdir|eacces|aborted"
    r"|(?:file|path|\w+string) not found|found (?:\d+|multiple) (?:occurrences|matches)|offset \d+ is"
    r"|\w+ (?:verification failed|failed|rejected)|you must read|file \S+ has been modified"
    r"|permission denied|(?:operation|tool execution) aborted|the user (?:rejected|doesn't))\b)",
    re.IGNORECASE,
)
_NOT_THE_OUTPUT = re.compile(
    r"\A(?:<persisted-output>|\.\.\.output truncated|Warning: truncated output|Total output lines: "
    r"|Command running in background|\((?:no output|\w+ completed with no output)\)|\[Old tool result|\[longthread: )"
    r"|…\d+ (?:tokens|chars) truncated…|\[\d+ (?:lines|characters) truncated\]|\[\.\.\. omitted \d+ of"
    r"|^\[Showing (?:lines|last) \d|^<(?:bash|shell)_metadata>|^<system-reminder>",
    re.MULTILINE,
)
_DIRECTORY_RESET = re.compile(r"^Shell cwd was reset to (.+)\Z", re.MULTILINE)
_CODEX_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process|Exit code|Original token|Total output)[^\n]*\n)+Output:\n?"
)
_CODEX_EXIT = re.compile(r"(?:Exit code:|exited with code) (-?\d{1,9})\n")
_ERROR = re.compile(
    r"\bFAIL(?:ED)?\b|\(fail\)|^\s*+(?:not ok\b|[✗✖✕●\u00d7]|E {2,}\S)"
    r"|^(?:\[\S+\] )?[^\s:]++:\d+:\d+: |(?i:(?:error|exception|fatal|panic)(?:\[\w+\]| TS\d+)?:)"
)
_TELLING = re.compile(r"(?:errors?|\bfail(?:ed|ures?|ing|s)?|\bfatal|\bdenied|\bnot found|\bno such)\b", re.IGNORECASE)
_NONE = re.compile(r"\b(?:0|no) (?:errors?|fail\w*)|\b(?:errors?|fail\w*)[:=] ?0\b", re.IGNORECASE)
_WRAPPER = re.compile(r"exited with code|task failed|^make\b.*\*\*\*")  # says only that something inside failed
_PASSED = re.compile(r"\s*+(?:ok\b|PASS|--- PASS|=== RUN|\(pass\)|[✓✔])|.*\bPASSED\b")
_CUES = ("error", "fail", "fatal", "exception", "panic", "denied", "not ", "no such", "e  ", ": ")
_END_OF_OUTPUT = 20_000  # characters; the start and the end of a failure's output are searched this far


class Outcome(NamedTuple):
    text: str
    failed: bool = False
    finished: bool = False  # the command was started and ran to its end, whatever its exit code
    reset_to: str = ""  # the folder that the agent put its shell back in

    @property
    def verbatim(self) -> bool:
        """Whether the text is all that was printed and nothing else, but for blank space at its ends."""
        return self.finished and not _NOT_THE_OUTPUT.search(self.text)


def plain_outcome(result: Result) -> Outcome:
    """Claude Code, OpenCode and Pi give the output bare. Only one dialect has a flag for failure."""
    text = result.text
    if _BAD_EXIT.search(text):
        return Outcome(text, failed=True, finished=True)
    if result.failed or _STOPPED.search(text):
        return Outcome(text, failed=True)
    if reset := _DIRECTORY_RESET.search(text):
        return Outcome(text[: reset.start()].rstrip(), finished=True, reset_to=reset[1])
    return Outcome(text, finished=not text.startswith("Command running in background"))


def codex_outcome(text: str) -> Outcome:
    """Codex wraps output in JSON or puts a header on it. Anything else is its own message."""
    if header := _CODEX_HEADER.match(text):
        code = _CODEX_EXIT.search(header[0])
        return Outcome(text[header.end() :], bool(code and int(code[1])), bool(code))
    wrapper = _json_object(text)
    if isinstance(output := wrapper.get("output"), str):
        status = as_object(wrapper.get("metadata", wrapper)).get("exit_code")
        return Outcome(output, bool(status), status is not None)
    return Outcome(text, is_refusal(text))


def is_refusal(text: str) -> bool:
    """Whether a tool's own message, as opposed to text that it passes on, reports a failure."""
    return bool(_REFUSAL.match(text[:200]) or _BAD_EXIT.search(text))


def was_skipped(text: str) -> bool:
    """Whether the agent says that it did not run the call at all."""
    return bool(_SKIPPED.match(text))


def cause(text: str) -> str:
    """What went wrong: the first error with its detail and the closing count, or else the last lines printed."""
    lines = text[: 2 * _END_OF_OUTPUT].splitlines()
    if len(text) > 2 * _END_OF_OUTPUT:
        lines = text[:_END_OF_OUTPUT].splitlines() + text[-_END_OF_OUTPUT:].splitlines()[1:]
    lines = [line for line in lines if line.strip() and not _BAD_EXIT.match(line)] or lines
    suspects = [at for at, line in enumerate(lines) if _mentions_failure(line[:500])]
    if not suspects:
        return " ".join(lines[-2:]) or "no output"
    inner = [at for at in suspects if not _WRAPPER.search(lines[at][:500])] or suspects
    first = next((at for at in inner if _ERROR.search(lines[at][:500])), inner[-1])
    detail = [first + 1] if "".join(lines[first + 1 : first + 2]).startswith((" ", "\t")) else []
    return " | ".join(dict.fromkeys(lines[at].strip() for at in sorted({first, *detail, inner[-1]})))


def _mentions_failure(line: str) -> bool:
    lowered = line.lower()
    if line.isascii() and not any(word in lowered for word in _CUES):  # most lines, and much faster than the patterns
        return False
    line = _NONE.sub("", line)
    return not _PASSED.match(line) and bool(_ERROR.search(line) or _TELLING.search(line))


def _json_object(text: str) -> JsonObject:
    try:
        return as_object(loads(text))
    except (ValueError, RecursionError):
        return {}
