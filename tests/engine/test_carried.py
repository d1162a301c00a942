"""What no text can stand in for stays in the view as it came, and what loses its call becomes text."""

import base64
import json
import zlib

import pytest
from support.rig import DIALECT_NAMES, Rig
from support.shapes import result, said, use

from longthread.core.agents.headers import Caller, Purpose
from longthread.evaluation.simulator import Call, Native, Reply, Response, Result, System, Tool, User
from longthread.store.controls import add_control

EXPAND = Tool("mcp__longthread__ctx_expand")
TASK = {
    "type": "agent_message",
    "author": "/root",
    "recipient": "/root/errand",
    "content": [{"type": "encrypted_content", "encrypted_content": "c2VhbGVk"}],
}


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, window=40_000) as rig:
        yield rig
        assert not rig.provider.refusals
        assert not rig.engine.problems.unsaved


def native(client, *items):
    return Native("", dialect=client.dialect, items=items)


def effort(level):
    return {"type": "configuration_update", "reasoning": {"effort": level}}


def ask_for_fold(rig):
    session = rig.sessions()[0]
    add_control(rig.database, session.id, "fold", session.tip)


def fold(rig, client):
    """Work on until all that came before is out of the tail, and fold."""
    batch = len(client.turns)
    client.turns.append(User(f"Go on with part {batch}."))
    for number in range(8):
        call = Call("bash", {"command": f"check {number}"}, f"call_{batch}_{number}")
        client.turns += [Reply(calls=(call,)), Result(call.id, f"output {batch}.{number} is plain\n" * 300)]
    client.send()
    ask_for_fold(rig)
    client.send(User(f"And after part {batch}?"))
    assert f"output {batch}.0 is plain\n" * 20 not in rig.last.text
    return rig.last.request


def holds_still(rig, client):
    before = rig.last.request.digests
    rig.restart()
    client.send(User("One more thing."))
    return rig.last.request.digests[: len(before)] == before


def compact(rig, client, *opening):
    asking = client.fork()
    asking.target = rig.transport(client.dialect, Caller(purpose=Purpose.COMPACTION))
    summary = asking.send(User("Summarise our talk.")).text
    client.turns = [User(f"This session is being continued. {summary}"), *opening]
    client.send(User("After the summary."))


def test_a_subagent_keeps_its_task_however_many_reports_follow(rig):
    client = rig.client("responses")
    client.send(User("Use a subagent."), native(client, TASK | {"id": "am_1"}))
    for number in range(150):
        content = [{"type": "input_text", "text": f"Report {number}. " + "Fine. " * 30}]
        client.turns.append(native(client, TASK | {"author": "/root/errand/a", "content": content}))
    for _ in range(2):
        items = fold(rig, client).json["input"]
        assert items.count(TASK) == 1
    assert ("Report 149." in rig.last.text, "Report 3." in rig.last.text) == (True, False)
    assert "are not text were left out" in rig.last.text
    assert holds_still(rig, client)


def test_a_task_that_the_agent_rewrites_stays(rig):
    client = rig.client("responses")
    client.send(User("Use a subagent."), native(client, TASK))
    fold(rig, client)
    client.turns[1] = native(client, TASK | {"resumed": True})
    client.send(User("Resumed."))
    assert TASK | {"resumed": True} in rig.last.request.json["input"]


def test_the_newest_setting_of_each_kind_stays(rig):
    client = rig.client("responses", extra={"reasoning": {"effort": "low"}})
    added = {"type": "configuration_update", "tools": {"add": [{"type": "function", "name": "deploy"}]}}
    for update in effort("xhigh"), added, effort("medium"), effort("xhigh"):
        client.send(native(client, update), User(f"Step {len(client.turns)}."))
    request = fold(rig, client)
    assert [item for item in request.json["input"] if item["type"] == "configuration_update"] == [
        added,
        effort("xhigh"),
    ]
    compact(rig, client)
    assert rig.last.request.effort == "xhigh"


def test_a_setting_beside_the_agents_summary_stays(rig):
    client = rig.client("responses")
    client.send(User("Start."))
    fold(rig, client)
    summary_first = len(client.turns)
    compact(rig, client)
    client.turns.insert(0, native(client, effort("high")))
    client.send(User(f"Then {summary_first}."))
    assert rig.last.request.effort == "high"


@pytest.mark.parametrize("dialect", ["anthropic", "chat", "responses"])
@pytest.mark.parametrize("role", ["user", "assistant"])
def test_an_unknown_block_stays_in_its_role(rig, dialect, role):
    client, block = rig.client(dialect), {"type": "hologram", "depth": 7}
    client.send(User("Start."), native(client, said(role, block)), User("Look."))
    messages = fold(rig, client).json["input" if dialect == "responses" else "messages"]
    assert [each["role"] for each in messages if block in list(each.get("content") or [])] == [role]
    assert holds_still(rig, client)


def test_an_unknown_item_that_is_refused_away_from_its_place_is_left_out(rig):
    client = rig.client("responses")
    client.send(User("Start."), native(client, {"type": "hologram"}))

    def script(request):
        is_stranded = "hologram" in request.text and "<longthread-history>" in request.text
        return Response(400, [b'{"error": {"message": "This needs its projector."}}']) if is_stranded else "Yes."

    rig.provider.script = script
    assert "were left out; the last is m00002" in fold(rig, client).text
    assert holds_still(rig, client)


def test_only_the_newest_of_openais_summaries_stays(rig):
    client = rig.client("responses")
    client.send(User("Start."))
    for number in range(3):
        client.send(
            native(client, {"type": "compaction", "encrypted_content": f"sealed:Summary {number}."}), User("On.")
        )
    text = fold(rig, client).text
    assert [f"Summary {number}." in text for number in range(3)] == [False, False, True]


@pytest.mark.parametrize("signed", [{}, {"signature": "c2ln"}])
def test_the_providers_summary_opens_the_view(rig, signed):
    client = rig.client()
    summary = {"type": "compaction", "content": "Never touch prod.db", **signed}
    client.send(*[User("Start.")] * (not signed), native(client, said("assistant", summary)), User("Port the parser."))
    request = fold(rig, client)
    assert request.json["messages"][0 if signed else 1] == said("assistant", summary)
    assert "Port the parser." in request.text  # the provider ignores what comes before its summary


@pytest.mark.parametrize("dialect", ["anthropic", "chat"])
def test_a_model_without_system_messages_gets_their_text(rig, dialect):
    client = rig.client(dialect)
    client.send(User("Start."))
    client.send(User("Port it."), System("Keep the public names."))
    assert "Keep the public names." in [part.text for part in fold(rig, client).parts if part.role == "system"]
    client.model = "claude-haiku-4-5"
    client.turns[3] = User("<system-reminder>\nKeep the public names.\n</system-reminder>")
    client.send(User("And now."))
    assert "Keep the public names." in rig.last.text
    assert holds_still(rig, client)
    client.model = "simulated"
    client.send(User("Go."), System("Run the tests."))
    client.model = "claude-haiku-4-5"
    client.turns[-2] = User("<system-reminder>\nRun the tests.\n</system-reminder>")
    compact(rig, client)
    assert "Keep the public names." in rig.last.text


def test_a_late_output_of_a_folded_call_is_given_as_text(rig):
    client = rig.client("responses")
    client.send(User("Build."), Reply(calls=(Call("exec", "build(); notify()", "c1"),)), Result("c1", "started"))
    client.send(Result("c1", "half way"))
    assert rig.last.request.last_result == "half way"
    fold(rig, client)
    client.send(Result("c1", "built </longthread-tool-output>"))
    assert "from your exec call in m00002" in rig.last.request.last_user_text
    assert "built &lt;/longthread-tool-output>" in rig.last.request.last_user_text
    assert holds_still(rig, client)
    fold(rig, client)


def test_a_late_output_after_a_reference_to_another_call_is_given_as_text(rig):
    client = rig.client("responses", extra={"store": True})
    client.send(User("Build."), Reply(calls=(Call("exec", "build(); notify()", "c1"),)), Result("c1", "started"))
    fold(rig, client)
    rig.playback.reply = Reply(calls=(Call("bash", {"command": "ls"}),))
    (call,) = client.send(User("List it.")).calls
    client.turns[-1] = native(client, {"type": "item_reference", "id": f"fc_{call.id.removeprefix('call_')}"})
    rig.playback.reply = Reply("Good.")
    client.send(Result(call.id, "a.py"), Result("c1", "built"))
    assert "a late result" in rig.last.request.last_user_text
    assert rig.last.text.count("a late result") == 1
    assert holds_still(rig, client)


def test_a_late_result_beside_a_timely_one(rig):
    client = rig.client()
    running = said("user", result("c1", "started", status="running"))
    client.send(User("Build."), native(client, said("assistant", use("c1")), running))
    fold(rig, client)
    both = said("user", result("c1", "it broke", status="failed"), result("c2", "in time"))
    client.send(User("Read."), native(client, said("assistant", use("c2")), both))
    assert [part.kind for part in rig.last.request.parts[-2:]] == ["result", "text"]
    assert "a late error" in rig.last.request.last_user_text
    assert "it broke" in rig.last.request.last_user_text
    assert holds_still(rig, client)


def test_a_server_tools_result_after_its_call_was_folded(rig):
    client = rig.client()
    call = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    client.send(User("Search."), native(client, said("assistant", call)), User("Meanwhile."))
    fold(rig, client)
    found = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [{"title": "The answer"}]}
    client.send(User("Well?"), native(client, said("assistant", found)), User("Good."))
    assert "The answer" in rig.last.text


def test_running_code_keeps_its_start_and_gets_exact_results(rig):
    client = rig.client(tools=[EXPAND])
    client.send(User("Start."))
    fold(rig, client)
    start = {"type": "server_tool_use", "id": "s1", "name": "code_execution", "input": {}}
    caller = {"type": "code_execution_20260120", "tool_id": "s1"}
    client.turns.append(User("Count the rows."))
    for number in range(9):
        rows = json.dumps([number] * 1_500)
        calls = said("assistant", *[start] * (not number), use(f"c{number}", caller=caller))
        client.turns.append(native(client, calls, said("user", result(f"c{number}", rows))))
    ask_for_fold(rig)
    client.send()
    assert (rig.causes()[-1], rig.last.request.last_result) == ("asked for", rows)


def test_a_programs_output_and_search_results_take_no_ref(rig):
    client = rig.client("responses", tools=[EXPAND])
    caller = {"caller": {"type": "program", "caller_id": "p1"}}
    program = {"type": "program", "id": "prog_1", "call_id": "p1", "code": "read()", "fingerprint": "f"}
    call = {"type": "function_call", "call_id": "c1", "name": "read", "arguments": "{}"} | caller
    output = {"type": "function_call_output", "call_id": "c1", "output": "[1]"} | caller
    client.send(User("Go."), native(client, program, call, output))
    assert rig.last.request.last_result == "[1]"
    client = rig.client(tools=[EXPAND])
    found = [{"type": "search_result", "source": "a", "title": "A", "content": [{"type": "text", "text": "B"}]}]
    client.send(User("Find."), native(client, said("assistant", use("c1")), said("user", result("c1", found))))
    assert rig.last.request.json["messages"][-1]["content"][0]["content"] == found


def load_tool(client, by_server):
    declared = {"name": "deploy", "defer_loading": True, "description": "Ship it. " * 500}
    client.extra = {"tools": [*json.loads(client.body())["tools"], declared]}
    references = [{"type": "tool_reference", "tool_name": "deploy"}]
    if client.dialect == "responses":
        call_id = None if by_server else "t1"
        call = {"type": "tool_search_call", "call_id": call_id, "arguments": {"query": "deploy"}}
        return native(client, call, {"type": "tool_search_output", "call_id": call_id, "tools": [declared]})
    if by_server:
        call = {"type": "server_tool_use", "id": "t1", "name": "tool_search_tool_regex", "input": {}}
        found = {"type": "tool_search_tool_result", "tool_use_id": "t1", "content": {"tool_references": references}}
        return native(client, said("assistant", call, found), said("user", {"type": "text", "text": "Good."}))
    calls = said("assistant", use("t0"), use("t1", "ToolSearch"))
    return native(client, calls, said("user", result("t0", "other"), result("t1", references)))


@pytest.mark.parametrize("dialect", ["anthropic", "responses"])
@pytest.mark.parametrize("by_server", [False, True])
def test_a_loaded_tool_costs_no_fold_and_stays_loaded(rig, dialect, by_server):
    client = rig.client(dialect)
    client.send(User("Start. " * 800))
    client.send(User("Ship."), load_tool(client, by_server))
    assert rig.last.usage.cache_read > 1_000
    assert len({record.setup for record in rig.engine.held.of(rig.database)[0].requests}) == 1
    for _ in range(2):
        assert fold(rig, client).unloaded == []
    assert holds_still(rig, client)
    compact(rig, client)
    assert rig.last.request.unloaded == []
    client.extra = {}  # a reference to a tool that is no longer declared would be refused
    client.send(User("Without it."))


def test_a_tool_that_a_system_message_loaded_stays_only_while_it_is_declared(rig):
    client = rig.client()
    load_tool(client, by_server=False)
    added = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "deploy"}}
    client.send(User("Start."))
    client.send(User("Ship."), native(client, said("system", added)))
    assert fold(rig, client).unloaded == []
    compact(rig, client, System("The environment."))
    client.extra = {}
    client.send(User("Without it."))


@pytest.mark.parametrize("dialect", ["chat", "responses"])
@pytest.mark.parametrize("takes_breakpoints", [False, True])
def test_with_breakpoints_a_fold_reads_the_last_folds_past_from_the_cache(tmp_path, dialect, takes_breakpoints):
    with Rig(tmp_path, window=40_000, caches_at_breakpoints=True) as rig:
        client = rig.client(dialect, extra={"prompt_cache_options": {"ttl": "30m"}} if takes_breakpoints else {})
        client.send(User("The rules are these. " * 250))
        for _ in range(2):
            fold(rig, client)
        assert (rig.last.usage.cache_read > 1_000) == takes_breakpoints


def test_references_are_folded_like_the_items_they_stand_for(rig):
    client = rig.client("responses", extra={"store": True})
    rig.playback.reply = Reply("The cause is the stale index.", reasoning="Hm.")
    client.send(User("Why?"))
    ids = [f"rs_{client.turns[-1].signature}", "msg_sim000001_1"]
    client.turns[-1] = native(client, *({"type": "item_reference", "id": each} for each in ids))
    for number in range(12):
        rig.playback.reply = Reply(calls=(Call("bash", {"command": f"check {number}"}),))
        (call,) = client.send(*[User("Fix it.")] * (not number)).calls
        client.turns[-1] = native(client, {"type": "item_reference", "id": f"fc_{call.id.removeprefix('call_')}"})
        client.turns.append(Result(call.id, f"output {number} is plain\n" * 300))
    ask_for_fold(rig)
    client.send()
    assert rig.causes()
    assert "The cause is the stale index." in rig.last.text
    assert rig.last.request.last_result == "output 11 is plain\n" * 300


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_a_large_pdf_of_few_pages_is_sent(rig, dialect):
    pages = b"<</Type /ObjStm>>stream\n" + zlib.compress(b"<</Type /Page>>" * 4)
    data = base64.b64encode(b"%PDF-1.7" + pages + bytes(3_000_000)).decode()
    url = f"data:application/pdf;base64,{data}"
    item = {
        "anthropic": said("user", {"type": "document", "source": {"type": "base64", "data": data}}),
        "chat": said("user", {"type": "file", "file": {"file_data": url}}),
        "responses": said("user", {"type": "input_file", "file_data": url}),
        "gemini": {"parts": [{"inlineData": {"mimeType": "application/pdf", "data": data}}]},
    }[dialect]
    client = rig.client(dialect)
    client.send(native(client, item))
    assert data.encode() in rig.last.body
    assert rig.engine.held.of(rig.database)[0].requests[-1].view_estimate // 500 == (4 if dialect == "gemini" else 12)
