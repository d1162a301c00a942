"""A session's memory, errors and neighbours."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from pathlib import Path

import numpy as np
import pytest
from support.daemon import Daemon, cli, exported, fetch
from support.library import status

from longthread import Session, UserError
from longthread.evaluation.simulator import Client, Provider, User
from longthread.store import jobs
from longthread.store.connect import open_store

HELLO = {"role": "user", "content": "Hello."}


@pytest.fixture
def provider():
    return Provider()


def reply(text):
    return {"choices": [{"message": {"role": "assistant", "content": text}}], "usage": {"prompt_tokens": 10}}


def talk(session, history, text):
    history.append({"role": "user", "content": text})
    session.prepare("chat", model="simulated", messages=history).record(answer := reply(f"Heard: {text}"))
    history.append(answer["choices"][0]["message"])


def test_memories_are_shared_with_the_commands_and_open_a_conversation(project, upstream, tmp_path, monkeypatch):
    (project / "pay.py").write_text("LIMIT = 5\n")
    cli("memory", "add", "Releases are cut on Tuesdays.")
    monkeypatch.chdir(tmp_path)
    session = Session("notes", project)

    memory = session.remember("Payments are retried five times.", files=["pay.py"])
    assert (memory.state, memory.files) == ("anchored", ("pay.py",))
    assert session.remember("Payments are retried five times.") == memory
    assert [hit.ref for hit in session.search("payments", kind="memory")] == [str(memory.id)]
    assert "Tuesdays" in str(session.prepare("chat", model="simulated", messages=[HELLO]).arguments)

    (project / "pay.py").write_text("LIMIT = 6\n")
    assert {each.state for each in session.memories()} == {"doubtful", "unmapped"}
    assert Session("notes").memories() == []


def test_the_view_shares_no_message_with_the_caller_and_keeps_other_arguments(session):
    history, marker = [dict(HELLO)], object()
    tools = (tool for tool in session.tools("chat"))
    view = session.prepare("chat", model="simulated", messages=history, tools=tools, response_format=marker)
    view.arguments["messages"][0]["role"] = "changed"

    assert history == [HELLO]
    assert view.arguments["tools"] == session.tools("chat")
    assert view.arguments["response_format"] is marker


def test_subclasses_of_text_and_numbers_count_as_their_values(session):
    message = {"role": Enum("Role", {"PERSON": "user"}, type=str).PERSON, "content": np.str_("Hello.")}
    view = session.prepare("chat", model="simulated", messages=[message], temperature=np.float64(0.5))

    assert view.arguments["messages"] == exported() == [HELLO]


def test_a_reply_is_counted_once(session):
    view = session.prepare("chat", model="simulated", messages=[HELLO])
    view.record(reply("One."))
    view.record(reply("Two."))

    assert [message["content"] for message in exported()] == ["Hello.", "One."]


def test_a_history_that_the_provider_holds_goes_as_it_came(session):
    arguments = {"model": "simulated", "input": "Go on.", "previous_response_id": "resp_1"}

    assert session.prepare("responses", **arguments).arguments == arguments
    assert session.prepare("responses", conversation="conv_1").arguments == {"conversation": "conv_1"}


def looped():
    (messages := []).append(messages)
    return messages


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda session: Session(""), "name must be"),
        (lambda session: Session("a\nb"), "name must be"),
        (lambda session: Session("a", "missing"), "no folder 'missing'"),
        (lambda session: session.tools("openai"), "Use anthropic, chat, responses"),
        (lambda session: session.prepare("chat", messages=[HELLO]), "needs `model`"),
        (lambda session: session.prepare("anthropic", model="m", input=[HELLO]), "needs `messages`"),
        (lambda session: session.prepare("chat", model="m", messages="Hello."), "must be a list"),
        (lambda session: session.prepare("chat", model="m", messages=["Hello."]), r"messages\[0\] must be"),
        (lambda session: session.prepare("chat", model="m", messages=[{"content": b"x"}]), "holds a bytes"),
        (lambda session: session.prepare("chat", model="m", messages=looped()), "nested too deeply"),
        (lambda session: session.prepare("chat", model="m", messages=[HELLO]).record(iter([])), "list of its events"),
        (lambda session: session.prepare("gemini", model="m", contents=[HELLO]), "no valid Content: content"),
        (lambda session: session.prepare("gemini", model="m", contents=[{"role": "user"}]), "with parts"),
        (lambda session: session.call_tool("ctx_status", {}), "no request yet"),
        (lambda session: session.remember(" "), "text|empty"),
        (lambda session: session.remember("A fact.", files=["missing.py"]), "missing.py"),
        (lambda session: session.search("a", kind="memories"), "Use message"),
        (lambda session: session.search("a", limit=0), "at least 1"),
        (lambda session: Session("a", None), "`project` must be"),
        (lambda session: Session("a", "~no-such-user/shop"), "no folder"),
        (lambda session: Session("a", "a" * 5_000), "no folder"),
        (lambda session: session.tools(["chat"]), "no dialect"),
        (lambda session: session.prepare("gemini", model="m", contents=5), "no valid Content: Input"),
        (lambda session: session.call_tool(None, {}), "`name` must be"),
        (lambda session: session.call_tool("ctx_status", {}, 7), "`call_id` must be"),
        (lambda session: session.remember(["One.", "Two."]), "`text` must be text, not a list"),
        (lambda session: session.remember("A fact.", files=None), "`files` must be"),
        (lambda session: session.remember("A fact.", files=Path("missing.py")), "missing.py"),
        (lambda session: session.search(None), "`query` must be"),
        (lambda session: session.search("a", limit="3"), "`limit` must be"),
    ],
)
def test_a_programmers_mistake_is_named(session, mistake, words):
    with pytest.raises(UserError, match=words):
        mistake(session)


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("ctx_guess", {}, "no tool"),
        ("ctx_expand", '{"ref": ', "JSON object"),
        ("ctx_expand", "[]", "JSON object"),
        ("ctx_expand", None, "takes ref"),
        ("ctx_expand", {"ref": "m9"}, "no m00009"),
    ],
)
def test_a_models_mistake_is_a_result(session, name, arguments, words):
    talk(session, [], "Hello.")
    result = session.call_tool(name, arguments)

    assert result.is_error
    assert words in result.text


def test_threads_and_a_daemon_share_the_store(home, session):
    def converse(number):
        own, history = Session(f"thread-{number}"), []
        for step in range(5):
            talk(own, history, f"Thread {number}, step {step}.")
        return own.call_tool("ctx_expand", {"ref": "m1-m10"}).text

    with Daemon(home) as daemon, ThreadPoolExecutor(4) as pool:
        texts = pool.map(converse, range(4))
        client = Client("chat", daemon.url)
        for step in range(5):
            client.send(User(f"Proxied step {step}."))
        for number, text in enumerate(texts):
            assert text.count("Thread") == text.count(f"Thread {number}") == 10

    assert len(json.loads(cli("sessions", "--json"))) == 5
    assert "Thread 2, step 0." in cli("expand", "thread-2", "m1")
    assert status()["problems"] == []


def test_a_session_can_go_back_and_forth_between_library_and_daemon(home, session):
    history = []
    with Daemon(home) as daemon:
        for step in range(3):
            talk(session, history, f"In process {step}.")
            history.append({"role": "user", "content": f"Proxied {step}."})
            body, named = {"model": "simulated", "messages": history}, {"x-longthread-session": "checks"}
            history.append(
                json.loads(fetch(f"{daemon.url}/v1/chat/completions", body, named)[1])["choices"][0]["message"]
            )

    assert exported() == history
    assert status()["problems"] == []


def test_catch_up_does_what_a_reply_has_queued(home, session):
    def queued():
        with open_store(home) as database:
            return jobs.due_kinds(database, time.time())

    talk(session, [], "The zeppelin is late.")
    assert queued() == {"session"}
    session.catch_up()

    assert queued().isdisjoint({"session", "index"})
    assert status()["problems"] == []
    assert "m00001" in [hit.ref for hit in session.search("zeppelin")]
