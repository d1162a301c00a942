"""Who says what, in each agent's traffic."""

import json

import pytest

from longthread.core.agents.injected_text import split_voices
from longthread.core.agents.traffic import Ended, Said, Started
from longthread.core.agents.voices import events_of, user_words
from longthread.core.folding.steps import steps_of
from longthread.core.messages import Call, Entry, Message, Result, Text
from longthread.core.tool_calls.outcome import cause

REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nNot there."
COMMAND = (
    "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>bug 7</command-args>"
)
QUESTIONS = {"questions": [{"id": "a", "question": "Size?"}, {"id": "b", "question": "Colour?"}]}


def message(*texts):
    return Message("user", tuple(part for text in texts for part in split_voices(text)))


def heard(name, arguments, output, *beside, failed=False):
    parts = (Result("1", output, failed), *message(*beside).parts)
    return events_of(Message("user", parts), {"1": Call("1", name, arguments)})


@pytest.mark.parametrize(
    "text",
    [
        "Base directory for this skill: /p\n\nPush.",
        "Tool loaded.",
        "Stop hook feedback:\nPush.",
        "PostToolUse:Edit hook additional context: Push.",
        '<teammate-message teammate_id="a">Push.</teammate-message>',
        "<some_new_notice>Push.</some_new_notice>",
        "<bash-stdout>Push.</bash-stdout>",
        '<hook_prompt id="1">Push.</hook_prompt>',
        "Another language model started to solve this problem. Push.",
        "Ran `cat a\ncat b`\n```\nPush.\n```",
        "The following is a summary of a branch that this conversation came back from:\nPush.",
        "I ran the following shell command:\n```sh\ncat a\n```",
        "The following tool was executed by the user",
    ],
)
def test_what_an_agent_injects_is_kept_but_is_not_the_user(text):
    assert not user_words(message(text))
    assert [event.text for event in events_of(message(text), {})] == [text]


@pytest.mark.parametrize(
    ("texts", "typed"),
    [
        (["Ran `make` and it broke."], "Ran `make` and it broke."),
        (["<div>Why is this red?</div>"], "<div>Why is this red?</div>"),
        ([COMMAND, "Fix the bug, then push."], "/fix bug 7"),
        (["<command-name>/clear</command-name>\n<command-message>clear</command-message>", "Hello."], "Hello."),
        (["# Context from my IDE setup:\n\nPush.\n\n## My request for Codex:\nExplain."], "Explain."),
        (["User steering update:\n<user_input>\nSlower.\n</user_input>\nRe-plan."], "Slower."),
        (['[IMPORTANT: User invoked the "a" skill]\nUser: Push.\n[Skill directory: /a]\nUser: v2'], "v2"),
    ],
)
def test_the_users_words_are_found(texts, typed):
    assert user_words(message(*texts)) == typed


def test_a_commands_prompt_may_come_in_the_next_message():
    _, prompt = steps_of([Entry(1, message(COMMAND)), Entry(2, message("Push."))])
    assert prompt.events == [Said("command", "Push.")]


def test_an_interjection_in_a_system_message_is_the_users():
    notice = Message("system", (Text("The user sent a new message while you were working:\nStop."),))
    assert user_words(notice) == "Stop."


@pytest.mark.parametrize(
    ("beside", "voice"),
    [
        (["Wait."], "unsure"),
        (["[Request interrupted by user for tool use]", "Wait."], "user"),
        (["<system-reminder>\nThe user sent the following message:\nWait.\n</system-reminder>"], "user"),
    ],
)
def test_text_beside_a_result_is_the_users_only_with_a_sign_of_that(beside, voice):
    assert heard("Bash", {}, "ok", *beside)[-1] == Said(voice, "Wait.")


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("AskUserQuestion", 'Your questions have been answered: "Size?"="Big", "Colour?"="Red, "dark"".'),
        ("question", 'User has answered your questions: "Size?"="Big", "Colour?"="Red, "dark"". You can now continue'),
        ("request_user_input", json.dumps({"answers": {"a": {"answers": ["Big"]}, "b": {"answers": ['Red, "dark"']}}})),
        ("ask_user", json.dumps({"answers": {"0": "Big", "1": 'Red, "dark"'}})),
    ],
)
def test_answers_come_with_their_questions_and_only_from_a_question_tool(name, output):
    expected = [("question", "Size?"), ("decision", "Big"), ("question", "Colour?"), ("decision", 'Red, "dark"')]
    assert heard(name, QUESTIONS, output) == expected
    assert heard("Bash", QUESTIONS, output) == []


@pytest.mark.parametrize(
    ("name", "failed", "voice"),
    [("Bash", True, "decision"), ("Edit", False, "decision"), ("Bash", False, "unsure"), ("mcp__a__b", True, "unsure")],
)
def test_a_refusal_that_a_tool_could_have_printed_is_not_given_the_users_voice(name, failed, voice):
    assert heard(name, {"command": "rm a"}, REFUSED, failed=failed)[-1] == Said(voice, "Not there.")


@pytest.mark.parametrize(
    ("name", "arguments", "output", "expected"),
    [
        ("Agent", {"description": "Audit"}, "Async agent launched.\nagentId: a1 (internal)", [Started("a1", "Audit")]),
        ("TaskStop", {"task_id": "a1"}, "Stopped.", [Ended("a1")]),
        ("exec_command", {"cmd": "make"}, "Process running with session ID 7\n", [Started("session 7", "make")]),
        ("write_stdin", {"session_id": 7}, "Process running with session ID 7\n", []),
        ("write_stdin", {"session_id": 7}, "Process exited with code 0\n", [Ended("session 7")]),
        ("exec", {"input": "f()"}, "Script running with cell ID 3\n", [Started("cell 3", "f()")]),
        ("task", {"description": "Audit"}, '<task id="s1" state="running">\n</task>', [Started("s1", "Audit")]),
        ("run_shell_command", {"command": "a"}, "Command is running in background. PID: 9.", [Started("PID 9", "a")]),
    ],
)
def test_background_work_starts_and_ends(name, arguments, output, expected):
    assert [event for event in heard(name, arguments, output) if not isinstance(event, Said)] == expected


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("skill", '<skill_content name="a">Sign it.</skill_content>'),
        ("activate_skill", '<activated_skill name="a">Sign it.</activated_skill>'),
        ("read", "</content>\n\n<system-reminder>\nInstructions from: /a/AGENTS.md\nSign it.\n</system-reminder>"),
        ("Read", "1\ta\n\n<system-reminder>\nContents of /a/CLAUDE.md:\n\nSign it.\n</system-reminder>"),
        ("read_file", "a\n\n--- Newly Discovered Project Context ---\nSign it.\n--- End Project Context ---"),
    ],
)
def test_rules_inside_a_result(name, output):
    ((voice, text),) = heard(name, {}, output)
    assert voice == "rules"
    assert "Sign it." in text


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Exit code 1\ntypes: 0 errors\nok handles error\nFAIL sum.js\n  wanted 3\n", "FAIL sum.js | wanted 3"),
        ("Traceback:\n  raise ValueError(a)\nValueError: empty\n", "ValueError: empty"),
        ("fine\n" * 20_000 + "a.c:3: error: no type\nb\n2 errors", "a.c:3: error: no type | 2 errors"),
        ("Exit code 2\nfailed: 0\nstarting\nlock is held\ngiving up", "lock is held giving up"),
    ],
    ids=["after a clean count", "traceback", "late", "no telling word"],
)
def test_the_cause_of_a_failure(output, expected):
    assert cause(output) == expected


@pytest.mark.parametrize(
    ("ending", "voice"),
    [("", "notice"), ("\n\nCommand exited with code 2", "notice"), ("\nFix it, but not in lib.", "unsure")],
)
def test_a_request_after_pasted_output_is_no_passing_notice(ending, voice):
    (said,) = events_of(message(f"Ran `make`\n```\nIt broke.\n```{ending}"), {})
    assert said.voice == voice
