"""A client with no MCP: the proxy offers the ctx_* tools and answers their calls unseen."""

import json
import threading
import time
from itertools import pairwise

import anthropic
import openai
import pytest
from google import genai
from support.daemon import PATIENCE, Daemon, cli, exported, fetch, opened
from support.rig import DIALECT_NAMES

from longthread.core.dialects.answers import stream_events
from longthread.core.dialects.request import MAX_DEPTH
from longthread.engine.tool_loop.loop import MOST_ROUNDS
from longthread.evaluation.simulator import Call, Client, Model, Provider, Reply, Response, Result, Tool, User

LOOK_UP = Reply("Let me look.", (Call("ctx_expand", {"ref": "m2"}),), "It may be in the past.")
STATUS = Reply("", (Call("ctx_status"),), "How large is it?")
ASK = {"role": "user", "content": "What is the code word? It is heron."}

everywhere = pytest.mark.parametrize("dialect", DIALECT_NAMES)
both_ways = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture
def provider():
    return Provider(model=Model(window=16_000, min_cached_tokens=128))


@pytest.fixture
def url(daemon):
    return cli("url", "sim", "--tools").strip()


def say(provider, *replies):
    replies = iter(replies)
    provider.script = lambda request: next(replies)


def only_grows(records):
    return all(later.text.startswith(earlier.text) for earlier, later in pairwise(records))


def is_sound(provider):
    return not provider.refusals and not json.loads(cli("status", "--json"))["problems"]


@everywhere
@both_ways
def test_the_model_gets_a_folded_message_back_and_the_client_sees_no_call(url, provider, dialect, stream):
    client = Client(dialect, url, stream=stream)
    client.send(User("Start."))
    say(provider, "The code word is heron. " + "More words. " * 200 + "Also kingfisher. " + "More words. " * 200)
    client.send(User("Think of a word."))
    provider.script = lambda request: "Noted."
    for number in range(14):
        client.send(User(f"Log {number}: " + "line " * 700))
    assert "kingfisher" not in provider.records[-1].text
    (ref,) = [f"m{at}" for at, message in enumerate(exported(), 1) if "kingfisher" in json.dumps(message)]

    say(provider, Reply("Let me look.", (Call("ctx_expand", {"ref": ref}),), "It was folded."), "A kingfisher.")
    reply = client.send(User("Which bird?"))

    assert "kingfisher" in provider.records[-1].request.last_result
    assert not reply.calls
    assert "".join(reply.text.split()) == "Letmelook.Akingfisher."
    assert is_sound(provider)


@everywhere
@both_ways
def test_hidden_turns_stay_in_later_views_also_after_a_restart(home, daemon, url, provider, dialect, stream):
    client = Client(dialect, url, stream=stream)
    for number in range(4):
        say(provider, STATUS, LOOK_UP, Reply("Done.", reasoning="That settles it."))
        client.send(User(f"Question {number}."))
    daemon.stop()
    with Daemon(home):
        client.target = cli("url", "sim", "--tools").strip()
        say(provider, "Still here.")
        client.send(User("One more."))

    assert len(provider.records) == 13
    assert only_grows(provider.records)
    assert provider.records[-1].usage.cache_read >= 0.8 * provider.records[-4].usage.tokens
    assert json.dumps(exported()).count("Let me look.") == 4
    assert is_sound(provider)


@everywhere
@both_ways
def test_a_reply_that_calls_both_kinds_of_tool(url, provider, dialect, stream):
    calls = Call("ctx_status"), Call("bash", {"command": "ls"}), Call("ctx_expand", {"ref": "m1"})
    say(provider, Reply("Both.", calls, "Three calls."), "Done.", "Bye.")
    client = Client(dialect, url, stream=stream)
    (call,) = client.send(User("Go.")).calls
    assert (call.name, call.input) == ("bash", {"command": "ls"})
    client.send(Result(call.id, "the listing"))
    client.send(User("Thanks."))
    assert "the listing" in provider.records[-1].text
    assert only_grows(provider.records)
    assert is_sound(provider)


@everywhere
@both_ways
def test_a_model_that_never_stops_calling_is_stopped(url, provider, dialect, stream):
    provider.script = lambda request: LOOK_UP
    client = Client(dialect, url, stream=stream)
    assert not client.send(User("Go.")).calls
    assert len(provider.records) == MOST_ROUNDS + 2
    assert "Not run" in provider.records[-1].request.last_result
    say(provider, "Fine.")
    client.send(User("Just answer."))
    assert only_grows(provider.records)
    assert is_sound(provider)


def test_a_retry_that_ends_in_the_same_words_does_not_inherit_hidden_turns(url, provider):
    client = Client("anthropic", url)
    say(provider, STATUS, Reply("Done.", reasoning="First try."), Reply("Done.", reasoning="Second try."), "Bye.")
    client.send(User("Go."))
    client.retry()
    client.send(User("Next."))
    assert "How large is it?" not in provider.records[-1].text
    assert is_sound(provider)


def test_another_session_with_the_same_words_does_not_get_them(url, provider):
    say(provider, STATUS, "Done.", "Done.", "Bye.")
    Client("chat", url, headers={"x-longthread-session": "one"}).send(User("Go."))
    other = Client("chat", url, headers={"x-longthread-session": "two"})
    other.send(User("Go."))
    other.send(User("Next."))
    assert b'"tool_calls"' not in provider.records[-1].body


def test_the_plain_url_offers_nothing(daemon, provider):
    Client("anthropic", daemon.url).send(User("Go."))
    assert b"ctx_" not in provider.records[-1].body


def with_anthropic(url, stream):
    with anthropic.Anthropic(base_url=url, api_key="made-up", max_retries=0) as client:
        asked = {"model": "simulated", "max_tokens": 99, "messages": [ASK]}
        if stream:
            with client.messages.stream(**asked) as events:
                answer = events.get_final_message()
        else:
            answer = client.messages.create(**asked)
    assert answer.stop_reason == "end_turn"
    used = answer.usage
    text = "".join(block.text for block in answer.content if block.type == "text")
    read = used.input_tokens + used.cache_read_input_tokens + used.cache_creation_input_tokens
    return text, read, used.output_tokens


def with_chat(url, stream):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="made-up", max_retries=0) as client:
        asked = {"model": "simulated", "messages": [ASK]}
        if stream:
            with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as events:
                answer = events.get_final_completion()
        else:
            answer = client.chat.completions.create(**asked)
    (choice,) = answer.choices
    assert (choice.finish_reason, choice.message.role) == ("stop", "assistant")
    return choice.message.content, answer.usage.prompt_tokens, answer.usage.completion_tokens


def with_responses(url, stream):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="made-up", max_retries=0) as client:
        asked = {"model": "simulated", "input": [ASK], "store": False}
        if stream:
            with client.responses.stream(**asked) as events:
                answer = events.get_final_response()
        else:
            answer = client.responses.create(**asked)
    assert "function_call" not in {item.type for item in answer.output}
    return answer.output_text, answer.usage.input_tokens, answer.usage.output_tokens


def with_gemini(url, stream):
    with genai.Client(api_key="made-up", http_options={"base_url": url}) as client:
        asked = {"model": "simulated", "contents": ASK["content"]}
        chunks = list(
            client.models.generate_content_stream(**asked) if stream else [client.models.generate_content(**asked)]
        )
    assert not any(chunk.function_calls for chunk in chunks)
    assert [bool(chunk.candidates[0].finish_reason) for chunk in chunks].count(True) == 1
    used = chunks[-1].usage_metadata
    text = "".join(chunk.text or "" for chunk in chunks)
    return text, used.prompt_token_count, used.candidates_token_count + (used.thoughts_token_count or 0)


@both_ways
@pytest.mark.parametrize("ask", [with_anthropic, with_chat, with_responses, with_gemini])
def test_the_sdks_get_one_answer_with_the_usage_of_all_rounds(url, provider, ask, stream):
    say(provider, STATUS, LOOK_UP, "Heron.")
    text, read, written = ask(url, stream)
    assert "".join(text.split()) == "Letmelook.Heron."
    assert read == sum(record.usage.tokens for record in provider.records)
    assert written == sum(record.usage.output for record in provider.records)
    assert json.loads(cli("status", "--json"))["session"]["requests"] == 3


def test_a_stream_in_one_array(url, provider):
    say(provider, LOOK_UP, "Heron.")
    body = {"contents": [{"role": "user", "parts": [{"text": "Go."}]}]}
    _, answer, _ = fetch(f"{url}/v1beta/models/simulated:streamGenerateContent", body)
    assert b"functionCall" not in answer
    assert json.loads(answer)[-1]["usageMetadata"]["promptTokenCount"] == sum(r.usage.tokens for r in provider.records)


@both_ways
def test_an_error_in_a_later_round_reaches_the_client(url, provider, stream):
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    say(provider, LOOK_UP, Response(529, [json.dumps(overloaded).encode()]))
    with pytest.raises(anthropic.APIStatusError, match="Overloaded"):
        with_anthropic(url, stream)


def test_words_are_streamed_before_the_next_round_is_answered(url, provider):
    has_read = threading.Event()
    provider.script = lambda request: LOOK_UP if len(provider.records) == 1 else str(has_read.wait(PATIENCE))
    body = {"model": "simulated", "stream": True, "messages": [ASK]}
    with opened(f"{url}/v1/chat/completions", body) as response:
        next(line for line in response if b'"content":"L' in line)
        has_read.set()
        assert b"True" in response.read()


def test_a_round_in_which_the_client_hangs_up_is_counted(url, provider):
    has_counted = threading.Event()

    def half_an_answer():
        yield b'data: {"type": "message_start", "message": {"usage": {"input_tokens": 5000}}}\n\n'
        yield b'data: {"type": "content_block_start", "index": 0, "content_block": {"type":"text","text":"Half"}}\n\n'
        has_counted.wait(PATIENCE)

    say(provider, LOOK_UP, Response(200, half_an_answer(), {"content-type": "text/event-stream"}))
    body = {"model": "simulated", "max_tokens": 99, "stream": True, "messages": [ASK]}
    with opened(f"{url}/v1/messages", body) as response:
        next(line for line in response if b"Half" in line)
    deadline = time.monotonic() + PATIENCE
    while json.loads(cli("status", "--json"))["session"]["requests"] != 2:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    has_counted.set()


@pytest.mark.parametrize("field", ["cachedContent", "cached_content"])
def test_a_request_that_names_geminis_cache_gets_no_tools(url, provider, field):
    body = {field: "cachedContents/manual", "contents": [{"role": "user", "parts": [{"text": "Go."}]}]}
    fetch(f"{url}/v1beta/models/simulated:generateContent", body)
    assert b"ctx_" not in provider.records[-1].body


def test_two_chats_that_open_alike_keep_their_own_calls(url, provider):
    """Gemini's calls have no ids, so only their arguments tell them apart."""
    one, two = Client("gemini", url), Client("gemini", url)
    for client, command in (one, "ls heron"), (two, "ls kingfisher"):
        say(provider, STATUS, Reply("", (Call("bash", {"command": command}),), "Look."))
        client.send(User("Go."))
    say(provider, "Done.")
    one.send(Result(one.turns[-1].calls[0].id, "the listing"))
    assert "heron" in provider.records[-1].text
    assert "kingfisher" not in provider.records[-1].text


@everywhere
def test_a_client_keeps_a_tool_of_its_own_with_one_of_our_names(url, provider, dialect):
    say(provider, Reply("", (Call("ctx_search", {"query": "heron"}),), "Search."), "Done.")
    reply = Client(dialect, url, tools=[Tool("ctx_search", "Search the wiki.")]).send(User("Go."))
    assert [call.name for call in reply.calls] == ["ctx_search"]
    assert b"ctx_expand" not in provider.records[-1].body


def test_our_own_refusal_of_a_later_round_ends_the_stream_as_an_error(url, provider):
    nested = json.loads("[" * MAX_DEPTH + "]" * MAX_DEPTH)
    say(provider, Reply("Let me look.", (Call("ctx_expand", {"ref": nested}),), "Deep."))
    with pytest.raises(anthropic.APIStatusError, match=r"longthread: .* nested"):
        with_anthropic(url, stream=True)


def chat_stream(*deltas):
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "tool_calls"}]
    chunks = [b"data: %s\n\n" % json.dumps({"id": "1", "choices": [{"index": 0} | each]}).encode() for each in choices]
    return Response(200, [*chunks, b"data: [DONE]\n\n"])


def piece(call_id, name, arguments):
    return {"tool_calls": [{"index": 0, "id": call_id, "function": {"name": name, "arguments": arguments}}]}


def test_a_call_whose_every_piece_repeats_its_name_stays_one_call(url, provider):
    say(provider, chat_stream(piece("a", "bash", '{"command":'), piece("a", "bash", '"ls"}'), piece("b", "read", "{}")))
    _, answer, _ = fetch(f"{url}/v1/chat/completions", {"model": "simulated", "stream": True, "messages": [ASK]})
    deltas = [event["choices"][0]["delta"] for event in stream_events(answer)]
    assert [call["index"] for delta in deltas for call in delta.get("tool_calls", ())] == [0, 0, 1]


def test_a_gateways_signed_reasoning_goes_into_the_next_round(url, provider):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "c2VhbGVk"}
    details = text | {"text": "How "}, text | {"text": "large?"}, text | {"signature": "c2lnbmVk"}, sealed, sealed
    reasoning = ({"reasoning_details": [detail]} for detail in details)
    say(provider, chat_stream(*reasoning, piece("a", "ctx_status", "{}")), "Small.")
    fetch(f"{url}/v1/chat/completions", {"model": "simulated", "stream": True, "messages": [ASK]})
    reply = json.loads(provider.records[-1].body)["messages"][1]
    assert reply["reasoning_details"] == [text | {"text": "How large?", "signature": "c2lnbmVk"}, sealed, sealed]


@everywhere
def test_a_question_on_the_side_stays_out_of_the_journal(url, provider, dialect):
    client = Client(dialect, url)
    client.send(User("Go."))
    before, side = exported(), client.fork()
    side.headers = {"x-longthread-request-class": "auxiliary"}
    say(provider, STATUS, LOOK_UP, "Small.")
    assert side.send(User("By the way, how large is this?")).text.endswith("Small.")
    assert "Recent and protected" in provider.records[-1].text
    assert only_grows(provider.records)
    assert exported() == before
