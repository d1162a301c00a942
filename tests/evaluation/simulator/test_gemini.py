import json

import pytest

from longthread.evaluation.simulator import Provider
from longthread.evaluation.simulator.dialects.gemini import UNSIGNED

ASK = {"parts": [{"text": "Go."}]}
CALL = {"functionCall": {"name": "ls", "args": {}}}
RESULT = {"function_response": {"name": "ls", "response": {"output": "a"}}}
SIGNED = CALL | {"thought_signature": UNSIGNED}


def model(*parts):
    return {"role": "model", "parts": parts}


def user(*parts):
    return {"role": "user", "parts": parts}


def refusal(contents, name="gemini-3-pro", **fields):
    provider = Provider()
    provider.handle(f"/v1beta/models/{name}:generateContent", json.dumps({"contents": contents} | fields).encode())
    return provider.records[0].refusal


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ([ASK, model(CALL), user(RESULT), model(SIGNED), user(RESULT)], "missing a thought_signature"),
        ([ASK, model(CALL, SIGNED), user(RESULT, RESULT)], "missing a thought_signature"),
        ([ASK, model({"text": "Hi.", "thoughtSignature": "c2ln"}), ASK], "Corrupted"),
        ([ASK, model(SIGNED, CALL), user(RESULT), user(RESULT)], "number of function response parts"),
        ([model(SIGNED), user(RESULT)], "after a user turn"),
        ([ASK, model({"text": "Hi."})], "ending with a model turn"),
        ([user()], "must not be empty"),
        ([ASK | {"role": "system"}], "valid role"),
        ([user({"type": "text", "text": "Go."})], 'Unknown name "type"'),
    ],
)
def test_what_is_refused(contents, words):
    assert words in refusal(contents)


def test_a_cache_takes_no_tools_beside_it():
    assert not refusal([ASK], cachedContent="cachedContents/a")
    assert "can not be used" in refusal([ASK], cached_content="cachedContents/a", tools=[{"googleSearch": {}}])


def test_only_the_first_call_of_a_step_in_the_current_turn_of_a_new_model_needs_a_signature():
    assert refusal([ASK, model(CALL), user(RESULT), ASK, model(SIGNED), model(CALL), user(RESULT, RESULT)]) is None
    assert refusal([ASK, model(CALL), user(RESULT)], "gemini-2.5-pro") is None
