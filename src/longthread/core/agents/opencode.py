"""What OpenCode puts into user messages and tool results."""

import re
from collections.abc import Iterator

from longthread.core.agents import traffic
from longthread.core.agents.traffic import Ended, Event, Said, Started, Traffic, between
from longthread.core.messages import Call, Result

_REFUSED = "The user rejected permission to use this specific tool call"
_RULES = "\n<system-reminder>\nInstructions from: "
_TASK = r'<task id="([^"]+)" state="(\w+)"'


def _finished_task(text: str) -> list[Event]:
    return [Said("report", text), *(Ended(task) for task, state in re.findall(_TASK, text[:300]) if state != "running")]


def _task(call: Call, result: Result) -> Iterator[Event]:
    """Claude Code's tool has the same name, and its reader takes the report."""
    if task := re.match(_TASK, result.text):
        yield Started(task[1], traffic.purpose(call)) if task[2] == "running" else Ended(task[1])


def _skill(call: Call, result: Result) -> Iterator[Event]:
    if result.text.startswith("<skill_content"):
        yield from traffic.skill(call, result)


def _folder_rules(call: Call, result: Result) -> Iterator[Event]:
    """A file's lines are numbered, so none of them can pass for this."""
    if rules := between(result.text, _RULES, "</system-reminder>"):
        yield Said("rules", f"Instructions from: {rules}")


def _refusal(call: Call, result: Result) -> Iterator[Event]:
    if (text := result.text[:200].removeprefix("Error: ")).startswith(_REFUSED) or (
        text.startswith('{"error":') and _REFUSED in text
    ):
        yield from traffic.refusal(call, result, result.text.partition(" with the following feedback: ")[2])


TRAFFIC = Traffic(
    texts={
        r'<task id="': _finished_task,
        r"<skill_content\b|Instructions from: [^\n]+\.md\n": "rules",
        r"The plan at [^\n]+ has been approved, you can now edit files": "approved-plan",
        r"<conversation-checkpoint>|Use the above message and context to generate a prompt": "command",
        r"The following tool was executed by the user|Summarize the task tool output above": "notice",
        r"Continue if you have next steps, or stop|Called the \w+ tool with the following input": "notice",
        r"Read tool failed to read ": "notice",
    },
    results={"question": traffic.quoted_answers, "task": _task, "skill": _skill, "read": _folder_rules},
    any_result=(_refusal,),
)
