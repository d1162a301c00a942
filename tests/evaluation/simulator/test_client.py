from dataclasses import replace

import pytest

from longthread.evaluation.simulator import (
    DIALECTS,
    Call,
    Client,
    Playback,
    Provider,
    Reply,
    Result,
    Server,
    User,
    conversation,
)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_made_up_conversation_comes_back_as_written(dialect, stream):
    turns = conversation(3, 40, images=True, system=True)
    playback = Playback()
    provider = Provider(playback)
    with Server(provider) as server:
        client = Client(dialect, server.url, stream=stream)
        replies = list(client.play(turns, playback))

    assert len(replies) == len(provider.records) == 40
    assert [replace(turn, signature="") if isinstance(turn, Reply) else turn for turn in client.turns] == turns
    last = provider.records[-1]
    assert all(turn.text in last.text for turn in turns[:-1])
    assert last.usage.cache_read > 0.8 * last.usage.tokens


def test_the_seed_decides_the_conversation():
    assert conversation(1, 20) == conversation(1, 20) != conversation(2, 20)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_retry_rewind_and_fork(dialect):
    provider = Provider(lambda request: Reply(f"Heard {request.last_user_text}", reasoning="Hm."))
    client = Client(dialect, provider.transport(dialect))
    client.send(User("one"))
    client.send(User("two"))

    client.retry()
    assert provider.records[-1].body == provider.records[-2].body
    assert client.fork(2).send(User("three")).text == "Heard three"
    assert "two" not in provider.records[-1].text
    assert len(client.turns) == 4
    client.rewind(0)
    client.send(User("lone \ud83d surrogate"))
    assert client.turns[1].text == "Heard lone \ud83d surrogate"


def test_free_text_arguments_make_a_custom_tool_call():
    provider = Provider(lambda request: request.last_result or Reply(calls=(Call("exec", "run('ls')"),)))
    client = Client("responses", provider.transport("responses"), stream=True)
    (call,) = client.send(User("List the files")).calls

    assert call.arguments == "run('ls')"
    assert client.send(Result(call.id, "a.py")).text == "a.py"
    assert b"custom_tool_call_output" in provider.records[-1].body
