"""Each kind of provider, with its real SDK, against the scripted model."""

import json

import pytest
from support.scripted_model import HANG, KINDS, Call, Reply, calls, cut, drip, http_error, stall

from longthread.background.llm import ProviderError, Refusal, Silent, Timeout
from longthread.store.runs import list_runs

LONG = "A sentence that arrives in several pieces."


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


def test_text_comes_back_and_the_run_is_recorded(home, database, model, ask, kind):
    model.configure(home, kind)
    model.play(LONG)
    assert ask() == LONG
    assert "Be brief." in model.requests[0].text and model.requests[0].last_user_text == "Say it."
    [run] = list_runs(database)
    assert (run.outcome, run.model, run.requests) == ("ok", f"{kind}:scripted", 1)
    assert 0 < run.input_tokens < 200 and 0 < run.output_tokens < 50


def test_a_tool_loop_validates_refuses_and_names_what_is_left(home, model, start, kind):
    kept = []

    def keep(memory: int, reason: str = "") -> str:
        """Keep a memory."""
        if memory > 2:
            raise Refusal(f"Memory {memory} is not in this run.")
        kept.append(memory)
        return "Kept."

    model.configure(home, kind)
    first = (Call("keep", {"memory": 1}), Call("keep", {"memory": 9}), Call("keep", {"memory": "x"}), Call("drop"))
    model.play(calls(*first), "", calls(Call("keep", {"memory": 2})), "Done.")
    with start() as run:
        answer = run.work("Tidy.", "1 and 2", tools=[keep], check=lambda: [f"{n} is left" for n in {1, 2} - {*kept}])
    assert (answer, kept, model.refusals) == ("Done.", [1, 2], [])
    results = [part.text for part in model.requests[1].results]
    assert results[:2] == ["Kept.", "Refused: Memory 9 is not in this run."]
    assert "memory: Input should be a valid integer" in results[2] and "The tools are keep." in results[3]
    assert "- 2 is left" in model.requests[2].last_user_text


def test_the_sdk_adds_no_retries_to_ours(home, database, model, ask, kind, pauses):
    model.configure(home, kind)
    model.play(http_error(500))
    with pytest.raises(ProviderError, match="HTTP 500"):
        ask()
    assert (len(model.records), pauses) == (3, [1, 2])
    [run] = list_runs(database)
    assert (run.outcome, run.input_tokens, run.output_tokens) == ("provider error", 0, 0)


def test_retry_after_is_respected(home, model, ask, kind, pauses):
    model.configure(home, kind)
    model.play(http_error(429, retry_after=17), "Now.")
    assert (ask(), pauses) == ("Now.", [17])


@pytest.mark.parametrize("cleanly", [False, True])
def test_half_a_stream_is_no_answer(home, model, ask, kind, cleanly):
    model.configure(home, kind)
    model.play(cut(LONG, cleanly=cleanly), "Whole.")
    assert ask() == "Whole."


@pytest.mark.parametrize("step", [HANG, stall(LONG)], ids=["hang", "stall"])
def test_silence_ends_the_request_which_still_counts(home, database, model, ask, kind, step):
    model.configure(home, kind, idle_timeout=0.3)
    model.play(step)
    with pytest.raises(Silent, match=r"sent nothing for 0\.3 s"):
        ask()
    [run] = list_runs(database)
    assert (run.outcome, run.requests) == ("silent", 1) and run.input_tokens > 0


def test_a_dripping_model_meets_the_deadline(home, model, ask, kind):
    model.configure(home, kind)
    model.play(drip(LONG, 5))
    with pytest.raises(Timeout):
        ask(timeout=0.3)


@pytest.mark.parametrize(
    ("kind", "name", "setting"),
    [
        ("anthropic", "claude-sonnet-5-5", '"effort": "low"'),
        ("openai", "gpt-5", '"effort": "low"'),
        ("openai-chat", "gpt-5", '"reasoning_effort": "low"'),
        ("openai-chat", "local", '"reasoning_effort": "low"'),
        ("google", "gemini-3-flash-preview", '"LOW"'),
    ],
)
def test_effort_reaches_the_provider_and_reasoning_survives_a_tool_round(home, model, start, kind, name, setting):
    def look() -> list[int]:
        return [1]

    model.configure(home, kind, name, effort="low")
    model.play(Reply(calls=(Call("look"),), reasoning="Look first."), "Done.")
    with start() as run:
        assert run.work("Tidy.", "Go.", tools=[look]) == "Done."
    assert setting in json.dumps(model.requests[0].json)
    assert (model.requests[1].last_result, model.refusals) == ("[1]", [])
