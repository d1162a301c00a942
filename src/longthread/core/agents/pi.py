"""What Pi and its fork Oh My Pi put into user messages and tool results."""

import re
from collections.abc import Iterator

from longthread.core.agents import traffic
from longthread.core.agents.traffic import Ended, Event, Said, Started, Traffic
from longthread.core.messages import Call, Result
from longthread.jsontext import as_objects

_BACKGROUNDED = re.compile(r"^Backgrounded as job ([\w-]+)", re.MULTILINE)
_JOB = re.compile(r"^(?:Background job|── Job) ([\w-]+)", re.MULTILINE)
_END_OF_OUTPUT = re.compile(r"(?:```|\(no output\)|\(command cancelled\)|exited with code -?\d+|\])\Z")
_ANSWERS = ("User selected: ", "User provided custom input:", "User answers:\n")


def _finished_jobs(text: str) -> list[Event]:
    return [Said("report", text), *map(Ended, _JOB.findall(text))]


def _command_output(text: str) -> list[Event]:
    """A person may paste a command and its output in the same form. Then their request follows it."""
    return [Said("notice" if _END_OF_OUTPUT.search(text.rstrip()[-50:]) else "unsure", text)]


def _invoked_skill(text: str) -> list[Event]:
    """The user's arguments follow the skill's text, and its own last lines."""
    arguments = text.rpartition("\n[Skill directory: ")[2].partition("\nUser: ")[2]
    return [Said("rules", text.removesuffix(f"User: {arguments}")), Said("user", arguments.strip())]


def _ask(call: Call, result: Result) -> Iterator[Event]:
    if result.text.startswith(_ANSWERS):
        yield from map(traffic.question, as_objects(call.args.get("questions")) or [call.args])
        yield Said("decision", result.text)


def _shell(call: Call, result: Result) -> Iterator[Event]:
    if job := _BACKGROUNDED.search(result.text[-500:]):
        yield Started(job[1], traffic.purpose(call))


TRAFFIC = Traffic(
    texts={
        # The output of `!command`. The command may have several lines.
        r"Ran `(?s:.*?)`\n(?:```|\(no output\))": _command_output,
        r"Ran Python:\n```": "notice",
        r"The conversation history before this point was compacted|The following is a summary of a branch": "command",
        r"<system-notice>\s*+(?:\d+ background jobs have|Background job )": _finished_jobs,
        r'\[IMPORTANT: User invoked the "': _invoked_skill,
        r"<(?:system-(?:notice|interrupt|injection)|irc)\b|<file path=": "notice",
    },
    results={"ask": _ask, "bash": _shell, "subagent": traffic.report},
    compaction_focus=r"\n\n(?s:.*?)\n\nAdditional focus: ",
)
