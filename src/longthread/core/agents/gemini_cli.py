"""What Gemini CLI puts into user messages and tool results."""

import re
from collections.abc import Iterator

from longthread.core.agents import traffic
from longthread.core.agents.traffic import Event, Said, Started, Traffic, between, json_object
from longthread.core.messages import Call, Result
from longthread.jsontext import as_object, as_objects, as_text

_BACKGROUND = re.compile(r"Command (?:is running in|moved to) background\W+PID: (\d+)")
_RULES, _END_OF_RULES = "\n\n--- Newly Discovered Project Context ---\n", "\n--- End Project Context ---"
_FEEDBACK = "Plan rejected. User feedback: "


def _steering(text: str) -> list[Event]:
    return [Said("user", between(text, "<user_input>", "</user_input>") or text)]


def _answers(call: Call, result: Result) -> Iterator[Event]:
    answers = as_object(json_object(result.text).get("answers"))
    if not answers:
        yield from traffic.unparsed_answers(call, result)
    for number, asked in enumerate(as_objects(call.args.get("questions"))):
        if answer := as_text(answers.get(str(number))):
            yield traffic.question(asked)
            yield Said("decision", answer)


def _plan(call: Call, result: Result) -> Iterator[Event]:
    """The plan itself is a file, which the result names."""
    if result.text.startswith("Plan approved."):
        yield Said("approved-plan", result.text)
    elif result.text.startswith(_FEEDBACK):
        yield Said("event", "The user rejected your plan")
        yield Said("decision", result.text.removeprefix(_FEEDBACK).partition("\n\nThe plan is stored at")[0])


def _shell(call: Call, result: Result) -> Iterator[Event]:
    if started := _BACKGROUND.match(result.text):
        yield Started(f"PID {started[1]}", traffic.purpose(call))


def _folder_rules(call: Call, result: Result) -> Iterator[Event]:
    if result.text.endswith(_END_OF_RULES):
        yield Said("rules", result.text.rpartition(_RULES)[2].removesuffix(_END_OF_RULES))


TRAFFIC = Traffic(
    texts={
        r"User (?:steering update|hints):\n<user_input>": _steering,
        r"<state_snapshot>": "command",
        r"<background_output>|A previously backgrounded execution has completed": "report",
        r"I ran the following shell command:\n```|System: (?:Potential loop|Please continue)": "notice",
        r"Here is (?:a summary of changes in )?the user's editor context": "notice",
    },
    results={
        "askuser": _answers,
        "exitplanmode": _plan,
        "activateskill": traffic.skill,
        "invokeagent": traffic.report,
        "codebaseinvestigator": traffic.report,
        "runshellcommand": _shell,
    },
    any_result=(_folder_rules,),
)
