"""The rules that only some models, servers and modes have."""

import base64
import json

import pytest

from longthread.evaluation.simulator import (
    DIALECTS,
    PIXEL,
    Call,
    Client,
    Model,
    Native,
    Provider,
    Refused,
    Reply,
    Result,
    System,
    User,
)

USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "read", "input": {}}]}


def connect(dialect, clock=lambda: 0.0, **model):
    provider = Provider(lambda request: "Yes.", Model(**model), clock)
    return provider, Client(dialect, provider.transport(dialect))


def native(dialect, *items):
    return Native("", dialect=dialect, items=items)


def result(content, **more):
    return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": content, **more}]}


@pytest.mark.parametrize("dialect", ["anthropic", "chat"])
def test_some_models_take_no_system_message_in_the_history(dialect):
    _, client = connect(dialect)
    client.send(User("Go"), System("Be brief."))
    client.model = "claude-haiku-4-5"
    with pytest.raises(Refused, match=r"(?i)system"):
        client.send(User("More"))


@pytest.mark.parametrize("dialect", ["anthropic", "chat"])
def test_a_model_may_demand_its_reasoning_back(dialect):
    provider, client = connect(dialect, demands_reasoning=True)
    provider.script = lambda request: Reply(calls=(Call("read"),))
    client.send(Result(client.send(User("Go")).calls[0].id, "text"))
    with pytest.raises(Refused, match="must be passed back"):
        client.fork(1).send(Reply(calls=(Call("read", {}, "c1"),)), Result("c1", "text"))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_cap_on_images(dialect):
    _, client = connect(dialect, max_images=2)
    client.send(User("Look", (PIXEL, PIXEL)))
    with pytest.raises(Refused, match="image"):
        client.send(User("And", (PIXEL,)))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_server_may_cut_in_silence_or_refuse_in_its_own_words(dialect):
    provider, client = connect(dialect, window=1_000, cuts_silently=True)
    client.send(User("a" * 3_000))
    client.send(User("b" * 3_000))
    last = provider.records[-1]
    assert (last.cut_tokens, "aaa" in last.text, last.usage.tokens <= 1_000) == (750, False, True)
    with pytest.raises(Refused, match="Out of range"):
        connect(dialect, window=100, overflow_words="Out of range")[1].send(User("a" * 3_000))


def test_a_running_call_takes_more_results_until_one_ends_it():
    _, client = connect("anthropic")
    client.send(User("Go"), native("anthropic", USE, result("started", status="running")))
    client.send(native("anthropic", result("done")))
    with pytest.raises(Refused, match="unexpected `tool_use_id`"):
        client.send(native("anthropic", result("again")))


def test_a_custom_call_takes_late_outputs_but_only_while_it_is_there():
    _, client = connect("responses")
    late = native("responses", {"type": "custom_tool_call_output", "call_id": "c1", "output": "built"})
    client.send(User("Go"), Reply(calls=(Call("exec", "build()", "c1"),)), Result("c1", "started"))
    client.send(late)
    with pytest.raises(Refused, match="No tool call found"):
        client.fork(1).send(late)


def test_a_server_result_needs_its_call():
    found = {"role": "assistant", "content": [{"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}]}
    with pytest.raises(Refused, match="no `server_tool_use`"):
        connect("anthropic")[1].send(User("Go"), native("anthropic", found), User("And?"))


def test_search_results_stand_alone():
    mixed = result([{"type": "search_result", "content": []}, {"type": "text", "text": "ref"}])
    with pytest.raises(Refused, match="cannot be mixed"):
        connect("anthropic")[1].send(User("Go"), native("anthropic", USE, mixed))


def test_a_deferred_tool_is_loaded_by_a_reference_and_keeps_the_cache():
    provider, client = connect("anthropic")
    client.send(User("x" * 8_000))
    client.extra = {"tools": [*json.loads(client.body())["tools"], {"name": "late", "defer_loading": True}]}
    client.send(User("Go"))
    assert (provider.records[-1].request.unloaded, provider.records[-1].usage.cache_read > 2_000) == (["late"], True)
    client.send(User("Load"), native("anthropic", USE, result([{"type": "tool_reference", "tool_name": "late"}])))
    assert provider.records[-1].request.unloaded == []
    client.extra = {}
    with pytest.raises(Refused, match="not found in available tools"):
        client.send(User("More"))


def test_what_comes_before_a_compaction_block_is_ignored():
    provider, client = connect("anthropic")
    summary = {"role": "assistant", "content": [{"type": "compaction", "content": "In short."}]}
    client.send(User("Long ago"), native("anthropic", summary), User("Now"))
    assert ("Long ago" in provider.records[-1].text, "In short." in provider.records[-1].text) == (False, True)


def test_references_and_updates_inside_the_input():
    provider, client = connect("responses")
    client.extra = {"store": True, "reasoning": {"effort": "low"}}
    client.send(User("Go"))
    update = {"type": "configuration_update", "reasoning": {"effort": "xhigh"}}
    client.fork(1).send(native("responses", {"type": "item_reference", "id": "msg_sim000001_0"}, update), User("More"))
    assert ("Yes." in provider.records[-1].text, provider.records[-1].request.effort) == (True, "xhigh")
    with pytest.raises(Refused, match="HTTP 404"):
        client.send(native("responses", {"type": "item_reference", "id": "msg_unknown"}))


def test_a_pdf_costs_by_the_page():
    provider, client = connect("anthropic")
    data = base64.b64encode(b"%PDF-1.4" + b"<</Type /Page>>" * 3 + bytes(1_000_000)).decode()
    block = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": data}}
    client.send(native("anthropic", {"role": "user", "content": [block]}))
    assert 6_000 < provider.records[0].usage.tokens < 6_300


def test_the_request_sets_the_life_of_the_cache_and_its_size_sets_the_price():
    now = [0.0]
    provider, client = connect("responses", lambda: now[0], price_tier=(3_000, 5.0))
    client.extra = {"prompt_cache_retention": "24h"}
    client.send(User("x" * 8_000))
    now[0] += 7_200
    client.send(User("y" * 8_000))
    first, second = (record.usage for record in provider.records)
    assert second.cache_read > 1_900
    assert second.input_cost > 5 * first.input_cost
