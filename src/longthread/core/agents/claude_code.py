"""What Claude Code puts into user messages and tool results."""

import re
from collections.abc import Iterator

from longthread.core.agents import traffic
from longthread.core.agents.injected_text import interjection
from longthread.core.agents.traffic import Ended, Event, Said, Started, Traffic, between
from longthread.core.messages import Call, Result
from longthread.core.text import one_line
from longthread.jsontext import as_text

_REMINDER, _END_OF_REMINDER = "<system-reminder>", "</system-reminder>"
_IN_A_REMINDER = rf"(?:{_REMINDER}\s*+)?"
_REFUSED = re.compile(
    r"(?:The user doesn't want to|Permission for this tool use was denied)(?P<reason>.{0,400}?the user said:\n)?"
)
_BACKGROUND = re.compile(
    r"Command (?:running in background|was manually backgrounded|did not complete|was moved to the background)"
    r"[^\n]{0,200}?\bID: ([\w-]+)"
)
_OUTPUT_FILE = re.compile(r"(?:written to|output_file): (\S*[^\s.])")
_AGENT_ID = re.compile(r"^agentId: ([\w-]+)", re.MULTILINE)
_TASK = re.compile(r"<task[-_]id>([\w-]+)</task[-_]id>")
_FINISHED = re.compile(r"<status>(?:completed|failed|killed|stopped)</status>")
_APPROVED_PLAN = re.compile(r"^(?:## Approved Plan[^\n]*|The plan as the user edited it:)\n", re.MULTILINE)
_FOLDER_RULES = re.compile(r"\s*+Contents of [^\n]{1,500}\.md\b")


def _notification(text: str) -> list[Event]:
    start = max(text.find("<task-notification>"), 0)
    headers = [each.partition("<result>")[0] for each in text.split("<task-notification>")]
    ended = [Ended(task) for each in headers if _FINISHED.search(each) for task in _TASK.findall(each)]
    return [Said("report", text[start:].strip().removesuffix(_END_OF_REMINDER).strip()), *ended]


def _plan_to_implement(text: str) -> list[Event]:
    """When the user approves a plan and clears the context, it becomes their first message."""
    return [Said("user", text), Said("approved-plan", text)]


def _shell(call: Call, result: Result) -> Iterator[Event]:
    if started := _BACKGROUND.match(result.text):
        yield _started(started[1], call, result)


def _subagent(call: Call, result: Result) -> Iterator[Event]:
    if result.text.startswith("Async agent launched") and (started := _AGENT_ID.search(result.text)):
        yield _started(started[1], call, result)
    elif not _REFUSED.match(result.text):
        yield from traffic.report(call, result)


def _started(task: str, call: Call, result: Result) -> Started:
    output = _OUTPUT_FILE.search(result.text[:2_000])
    return Started(task, one_line(traffic.purpose(call), 200) + (f" (output in {output[1]})" if output else ""))


def _task_output(call: Call, result: Result) -> Iterator[Event]:
    header = result.text[:500]
    if _FINISHED.search(header):
        yield from _stop(call, result)
        if "_agent</task_type>" in header:
            yield from traffic.report(call, result)


def _stop(call: Call, result: Result) -> Iterator[Event]:
    if not result.failed:
        yield from (Ended(as_text(call.args[key])) for key in ("task_id", "shell_id", "bash_id") if key in call.args)


def _skill(call: Call, result: Result) -> Iterator[Event]:
    """The skill's text comes beside the result, unless it ran as a subagent."""
    if "(forked execution)" in result.text[:300]:
        yield from traffic.report(call, result)
    elif result.text.startswith("Launching skill") and "\n" in result.text.strip():
        yield from traffic.skill(call, result)


def _plan(call: Call, result: Result) -> Iterator[Event]:
    plan = as_text(call.args.get("plan"))
    if not result.text.startswith("User has approved"):
        yield Said("remark", plan)  # the user's objections refer to it
    elif heading := _APPROVED_PLAN.search(result.text):  # this one has the user's edits
        yield Said("approved-plan", result.text[heading.end() :].strip())
    else:
        yield Said("approved-plan", plan or result.text)


def _refusal(call: Call, result: Result) -> Iterator[Event]:
    if refused := _REFUSED.match(result.text):
        reason = result.text[refused.end() :].partition(_REMINDER)[0].strip() if refused["reason"] else ""
        yield from traffic.refusal(call, result, reason)


def _appended_reminders(call: Call, result: Result) -> Iterator[Event]:
    """Reminders that have been joined to a result. The tool may have printed them, so none gets the user's voice."""
    if not result.text[-100:].rstrip().endswith(_END_OF_REMINDER):
        return
    for section in result.text.split(f"\n{_REMINDER}")[1:]:
        body = section.partition(_END_OF_REMINDER)[0]
        if words := interjection(body):
            yield Said("unsure", words)
        elif _FOLDER_RULES.match(body):
            yield Said("rules", body.strip())
        elif body.lstrip().startswith(("<task-notification>", "[SYSTEM NOTIFICATION")):
            yield from _notification(body)


def slash_command(text: str) -> str:
    """The command as the user typed it, if these are the tags that stand for one."""
    name = text.partition("<command-name>")[2].partition("</command-name>")[0].strip()
    return f"{name} {between(text, '<command-args>', '</command-args>')}".strip()


TRAFFIC = Traffic(
    texts={
        rf"{_IN_A_REMINDER}(?:<task-notification>|\[SYSTEM NOTIFICATION)": _notification,
        rf"{_IN_A_REMINDER}(?:<teammate-message\b|A message arrived from |The coordinator sent a message)": "report",
        rf"{_IN_A_REMINDER}Base directory for this skill: ": "rules",
        rf"{_IN_A_REMINDER}The following skills were invoked": "rules",
        r"Implement the following plan:\n": _plan_to_implement,
        r"This session is being continued from a previous": "command",
        r"Tool loaded\.\s*\Z|\[Image(?::| source:) [^\n]*\]\s*\Z": "notice",
        r"\[Request interrupted by user[ a-z]*\]\s*\Z": traffic.interruption,
        r"<local-command-caveat>|<(?:bash|local-command)-std(?:out|err)></": lambda _: [],  # these say nothing
        r"[A-Z]\w+(?::\S+)? hook (?:feedback|success|additional context|blocking error|stopped continuation)": "notice",
        r"Caveat: The messages below were generated|Output token limit hit|Claude Code restarted ": "notice",
        r"Continue from where you left off\.\s*\Z|Your tool call was malformed|The turn did not end: ": "notice",
    },
    results={
        "askuserquestion": traffic.quoted_answers,
        "bash": _shell,
        "powershell": _shell,
        "task": _subagent,
        "agent": _subagent,
        "taskoutput": _task_output,
        "bashoutput": _task_output,
        "taskstop": _stop,
        "killshell": _stop,
        "skill": _skill,
        "exitplanmode": _plan,
    },
    any_result=(_refusal, _appended_reminders),
    compaction_focus=r"(?:CRITICAL: Respond|Your task is to create)(?s:.*?)\nAdditional Instructions:\n",
)
