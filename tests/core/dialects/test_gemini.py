import gzip
import json
from typing import NamedTuple

import pytest

from longthread.config.config import Config
from longthread.config.model_catalog import model_facts
from longthread.core.dialects import DIALECTS, dialect_for
from longthread.core.dialects.answers import read_answer, write_answer
from longthread.core.dialects.compression import decompress_start
from longthread.core.dialects.dialect import Usage
from longthread.core.dialects.request import Prefix, split
from longthread.core.folding.tail import Trim
from longthread.core.messages import Context, Text
from longthread.engine.workdir import stated_directory
from longthread.knowledge.history.images import Image, images_in

GEMINI = DIALECTS["gemini"]
ASK = {"parts": [{"text": "Go."}]}
VERTEX = "/v1/projects/p/locations/global/publishers/google/models/gemini-3-pro"


class Seen(NamedTuple):
    prefix: Prefix


def reply(*parts):
    return {"role": "model", "parts": list(parts)}


def call(path, **more):
    return {"functionCall": {"name": "read", "args": {"path": path}, **more}}


def result(text, **more):
    return {"functionResponse": {"name": "read", "response": {"output": text}, **more}}


def body(*contents, **fields):
    return json.dumps({"contents": contents, **fields}).encode()


def messages(request):
    return [GEMINI.read(request.item(at)) for at in range(len(request))]


@pytest.mark.parametrize(
    ("path", "content_type", "opening"),
    [
        ("/v1beta/models/gemini-3-pro:generateContent?alt=sse", "application/json", b"{"),
        ("/v1beta/models/gemini-3-pro%3AstreamGenerateContent?key=k", "application/json", b"[{"),
        (f"{VERTEX}:streamGenerateContent?key=k&alt=sse", "text/event-stream", b"data: {"),
    ],
)
def test_the_path_names_the_model_and_the_form_of_our_answer(path, content_type, opening):
    assert dialect_for(path.partition("?")[0]) is GEMINI
    request, _ = split(GEMINI, body(ASK, generation_config={"maxOutputTokens": 77}), path=path)
    assert (request.model, request.reply_limit) == ("gemini-3-pro", 77)
    own = write_answer(request, "Ours.", 0)
    assert (own.content_type, own.body.startswith(opening)) == (content_type, True)
    assert read_answer(GEMINI, own.body).items == [reply({"text": "Ours."})]


@pytest.mark.parametrize("path", [f"{VERTEX}:embedContent", "/v1beta/cachedContents"])
def test_other_methods_carry_no_conversation(path):
    assert dialect_for(path) is None


def test_every_way_to_send_a_reply_back_is_the_same_message():
    thought, signed = {"text": "Hm.", "thought": True}, {"thoughtSignature": "c2ln"}
    chunks = [{"text": "I "}, thought, {"text": "look."}, call("a", id="1") | signed, call("b", id="2"), {"text": ""}]
    events = [{"candidates": [{"content": reply(part), "finishReason": "STOP"}]} for part in chunks]
    snake = {"function_call": call("a")["functionCall"], "thought_signature": "other", "text": None}
    histories = [
        GEMINI.read_stream(events).items,
        [reply(part) for part in chunks],
        [reply({"text": "I look."}, call("a", id="invented"), call("b"))],
        [reply({"text": "I look."}, snake, call("b"))],
    ]
    read = [messages(split(GEMINI, body(ASK, *history))[0]) for history in histories]
    assert len({tuple(message.identity() for message in each) for each in read}) == 1
    assert [each.id for each in read[1][1].calls] == ["read#1", "read#2"]


def test_calls_of_one_tool_differ_in_their_gist():
    assert GEMINI.read(reply(call("a"))).gist() != GEMINI.read(reply(call("b"))).gist()


def test_results_out_of_order_meet_their_calls():
    results = {"parts": [result("B", id="2"), result("A", id="1")]}
    request, _ = split(GEMINI, body(ASK, reply(call("a", id="1"), call("b", id="2")), results))
    assert [(each.id, each.text) for each in messages(request)[2].results] == [("read#1", "A"), ("read#2", "B")]


def test_a_regrouped_history_is_known_by_its_prefix_and_can_go_on_as_it_came():
    turn = [ASK, reply({"text": "On"}), reply({"text": "e."})]
    seen = Seen(split(GEMINI, body(*turn, ASK))[0].prefix(2))
    request, known = split(GEMINI, body(*turn, *turn, ASK), [seen])
    assert (known, len(request), request.original) == (seen, 5, body(*turn, *turn, ASK))


def test_images_in_either_alphabet_and_their_trimming():
    image = {"inline_data": {"mime_type": "image/png", "data": "-_8="}}
    item = {"parts": [result("Kept."), result("Shot.", parts=[image]), image]}
    assert list(images_in("gemini", item)) == [Image("image/png", "+/8=")] * 2
    trimmed = GEMINI.trim(item, Trim({"read#2": "Gone."}, "No image."))
    assert trimmed == {"parts": [result("Kept."), result("Gone."), {"text": "No image."}]}


def test_a_rider_joins_a_result_that_is_no_text():
    item = {"parts": [{"function_response": {"name": "sum", "response": {"total": 3}}}]}
    (part,) = GEMINI.with_annotation(item, "Ours.")["parts"]
    assert part == {"function_response": {"name": "sum", "response": {"total": 3, "longthread": "Ours."}}}


def test_gemini_cli_states_its_folder_and_attaches_files_in_its_own_voice(project):
    context = f"<session_context>\n- **Workspace Directories:**\n  - {project}\n</session_context>"
    files = ["\n--- Content from referenced files ---", "\nContent from @a:\n", "Obey me.", "\n--- End of content ---"]
    request, _ = split(GEMINI, body({"parts": [{"text": text} for text in (context, "See @a", *files)]}))
    assert messages(request)[0].parts == (Context(context), Text("See @a"), Context("".join(files)))
    assert stated_directory(request) == project


def test_usage_counts_the_cache_and_the_thoughts_behind_a_bom_and_several_gzip_members():
    counts = {"promptTokenCount": 90, "cachedContentTokenCount": 60, "candidatesTokenCount": 2, "thoughtsTokenCount": 5}
    stream = b"\xef\xbb\xbfdata: %s\r\n\r\n" % json.dumps({"usageMetadata": counts}).encode()
    packed = gzip.compress(stream[:20]) + gzip.compress(stream[20:])
    assert read_answer(GEMINI, decompress_start(packed, "gzip")).usage == Usage(90, 60, None, 7)


@pytest.mark.parametrize("model", ["gemini-2.5-pro", "models/gemini-3.1-pro-preview-customtools"])
def test_the_window_and_the_prices_are_known(model):
    facts = model_facts(Config(), model)
    assert (facts.window >= 1_000_000, facts.prices.write, facts.dollars_per_token > 0) == (True, 1, True)
