"""What Codex puts into user messages and tool results."""

import re
from collections.abc import Iterator

from longthread.core.agents import traffic
from longthread.core.agents.traffic import Ended, Event, Said, Started, Traffic, between, json_object
from longthread.core.messages import Call, Result
from longthread.jsontext import as_object, as_objects, as_text

_PROCESS = re.compile(r"(?:(?:Chunk ID|Wall time)[^\n]*\n)*Process running with session ID (\d+)")
_CELL = re.compile(r"Script running with cell ID (\S+)")
_PRINTED_SESSION = re.compile(r'"session_id": ?(\d+)')
_POLLED_SESSION = re.compile(r"write_stdin\(\s*+\{[^{}]{0,200}?session_id\"?: ?(\d+)")
_AGENT = re.compile(r'"agent_(?:id|path)": ?"([^"]+)"')
_REQUEST = "## My request for Codex:"


def _from_the_editor(text: str) -> list[Event]:
    """The editor's extension puts open files and the selection ahead of what the user typed."""
    context, heading, request = text.rpartition(_REQUEST)
    return [Said("notice", context), Said("user", request.strip())] if heading else [Said("user", text)]


def _notification(text: str) -> list[Event]:
    return [Said("report", text.strip()), *map(Ended, _AGENT.findall(text[:300]))]


def _answers(call: Call, result: Result) -> Iterator[Event]:
    answers = as_object(json_object(result.text).get("answers"))
    if not answers:
        yield from traffic.unparsed_answers(call, result)
    for asked in as_objects(call.args.get("questions")):
        if isinstance(chosen := as_object(answers.get(as_text(asked.get("id")))).get("answers"), list):
            yield traffic.question(asked)
            yield Said("decision", "\n".join(map(as_text, chosen)))


def _command(call: Call, result: Result) -> Iterator[Event]:
    if running := _PROCESS.match(result.text):
        yield Started(f"session {running[1]}", traffic.purpose(call))


def _poll(call: Call, result: Result) -> Iterator[Event]:
    if not _PROCESS.match(result.text):
        yield Ended(f"session {call.args.get('session_id')}")


def _script(call: Call, result: Result) -> Iterator[Event]:
    source = as_text(call.args.get("input"))
    if running := _CELL.match(result.text):
        yield Started(f"cell {running[1]}", source)
    elif "exec_command" in source or "write_stdin" in source:
        alive, polled = _PRINTED_SESSION.findall(result.text), _POLLED_SESSION.findall(source)
        yield from (Started(f"session {number}", source) for number in alive if number not in polled)
        if '"exit_code"' in result.text:
            yield from (Ended(f"session {number}") for number in polled if number not in alive)


def _wait(call: Call, result: Result) -> Iterator[Event]:
    if "cell_id" not in call.args:
        yield from _wait_for_agents(call, result)
    elif not _CELL.match(result.text):
        yield Ended(f"cell {call.args['cell_id']}")


def _spawn(call: Call, result: Result) -> Iterator[Event]:
    spawned = json_object(result.text)
    if agent := as_text(spawned.get("agent_id") or spawned.get("task_name")):
        yield Started(agent, f"subagent: {as_text(call.args.get('task_name')) or traffic.purpose(call)}")


def _wait_for_agents(call: Call, result: Result) -> Iterator[Event]:
    if finished := as_object(json_object(result.text).get("status")):
        yield from traffic.report(call, result)
        yield from map(Ended, finished)


def _close(call: Call, result: Result) -> Iterator[Event]:
    yield Ended(as_text(call.args.get("target") or call.args.get("id")))


def proposed_plan(answer: str) -> str:
    return between(answer, "<proposed_plan>", "</proposed_plan>")


TRAFFIC = Traffic(
    texts={
        r"<subagent_notification>": _notification,
        r"<turn_aborted>": traffic.interruption,
        r"<(?:user_action|agent_message_board_notification)>": "report",
        r"# (?:Context from my IDE setup|Files mentioned by the user):": _from_the_editor,
        r"Another language model started to solve this problem|<codex_internal_context\b": "command",
        r"<(?:hook_prompt|image_resize_notice|realtime_delegation)\b|</?image(?: name=[^\n>]*)?>\s*\Z": "notice",
        r"Warning: (?:apply_patch was requested via|The maximum number of unified exec)": "notice",
    },
    results={
        "requestuserinput": _answers,
        "execcommand": _command,
        "writestdin": _poll,
        "exec": _script,
        "wait": _wait,
        "spawnagent": _spawn,
        "waitagent": _wait_for_agents,
        "closeagent": _close,
        "stopagent": _close,
    },
)
