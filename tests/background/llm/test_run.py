"""Repairs, fallbacks, giving up, and the record."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from support.scripted_model import HANG, Call, ScriptedModel, calls, http_error

from longthread.background.llm import Malformed, ModelFailure, NotConfigured, ProviderError
from longthread.cli import main
from longthread.evaluation.simulator import Response
from longthread.store.runs import latest_failures, list_runs

SECRET = "ghp_" + "aB3dE5gH7jK9" * 3


def wants_yes(text):
    return [] if text == "yes" else [f"{text!r} is not yes"]


def streamed(delta, finish_reason):
    """A chat stream with no usage, as small servers send."""
    choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": finish_reason}
    event = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}
    return Response(200, [f"data: {json.dumps(event)}\n\n".encode()], {"content-type": "text/event-stream"})


def test_repairs_quote_the_fault_and_the_check_sees_every_attempt(home, model, ask):
    model.configure(home)
    model.play("no", "maybe", "yes")
    seen = []
    assert ask(check=lambda text: seen.append(text) or wants_yes(text)) == "yes"
    assert seen == ["no", "maybe", "yes"]
    assert "- 'maybe' is not yes" in model.requests[2].last_user_text


@pytest.mark.parametrize(
    ("step", "fault"),
    [("", "empty"), (streamed({"content": "Half a"}, "length"), "cut off"), (calls(Call("ls")), "Answer in text")],
)
def test_what_is_no_answer_is_malformed_with_no_check(home, database, model, ask, step, fault):
    model.configure(home)
    model.play(step)
    with pytest.raises(Malformed, match=fault):
        ask()
    assert len(model.records) == 3 and list_runs(database)[0].input_tokens > 0


@pytest.mark.parametrize(("arguments", "finish"), [('{"text": "hal', "tool_calls"), ("{}", "length"), ("[]", "stop")])
def test_a_broken_call_commits_nothing_and_does_not_loop_for_ever(home, model, start, arguments, finish):
    def save(text: str = "") -> None:
        raise AssertionError("committed")

    call = {"index": 0, "type": "function", "function": {"name": "save", "arguments": arguments}}
    model.configure(home)
    model.play(lambda request: streamed({"tool_calls": [call | {"id": f"c{len(model.records)}"}]}, finish))
    with pytest.raises(Malformed), start() as run:
        run.work("Tidy.", "Go.", tools=[save])
    assert len(model.records) == 5


@pytest.mark.parametrize("step", ["rubbish", http_error(500), HANG, Response(200, [b"<html>"])])
def test_a_run_gives_up_on_a_dead_model(home, model, start, step):
    model.configure(home, idle_timeout=0.2 if step is HANG else 90)
    model.play(step)
    with start() as run:
        for _ in range(50):
            with pytest.raises(ModelFailure):
                run.ask("Agree.", "Well?", check=wants_yes)
        assert not run.can_continue
    assert len(model.records) <= 12


def test_a_long_retry_after_ends_the_run_without_another_request(home, model, start, pauses):
    model.configure(home)
    model.play(http_error(429, retry_after=3_000))
    with start() as run:
        for _ in range(2):
            with pytest.raises(ProviderError, match="pause of 3000 s"):
                run.ask("Agree.", "Well?")
    assert (len(model.records), pauses) == (1, [])


def test_a_fallback_takes_over_in_the_middle_of_a_tool_loop(home, database, model, start):
    kept, announced = [], []

    def keep(memory: int) -> None:
        kept.append(memory)

    with ScriptedModel("Done.") as second:
        fallbacks = f'["google:keyless", {{model = "anthropic:second", url = "{second.url}"}}]'
        home.config_file.write_text(f"{model.table()}fallbacks = {fallbacks}")
        model.play(calls(Call("keep", {"memory": 1})), http_error(401))
        with start(announce=announced.append) as run:
            assert run.work("Tidy.", "Go.", tools=[keep]) == run.ask("And?", "Go.") == "Done."
    assert (kept, second.requests[0].last_result, len(model.records)) == ([1], "Done.", 2)
    [notice] = announced
    assert notice.startswith("Falling back to anthropic:second: openai-chat:scripted answered HTTP 401")
    assert (list_runs(database)[0].outcome, list_runs(database)[0].cause) == ("ok", notice)


def test_a_fallback_that_cannot_run_is_not_announced(home, model, start):
    model.configure(home, fallbacks=["anthropic:keyless"])
    model.play("no")
    announced = []
    with pytest.raises(Malformed), start(announce=announced.append) as run:
        run.ask("Agree.", "Well?", check=wants_yes)
    assert announced == []


def test_a_run_needs_no_model_until_it_calls_one(database, start, ask):
    with start() as run:
        run.result = "921 mapped by code"
        assert not run.can_continue
    with pytest.raises(NotConfigured, match=r"under \[background\]"):
        ask()
    assert [run.outcome for run in list_runs(database)] == ["not configured", "ok"]


def test_secrets_reach_neither_the_model_nor_the_record(home, database, model, start):
    def read() -> dict[str, str]:
        return {"file": f'one\npassword = "hunter2-Xk29fj"\n{SECRET}'}

    model.configure(home)
    model.play(calls(Call("read")), "Done.")
    with pytest.raises(Malformed), start() as run:
        run.result = SECRET
        run.work(f"Use {SECRET}", f"Or {SECRET} \ud83d", tools=[read], check=lambda: [f"{SECRET} is left"])
    assert "is left" in model.requests[-1].text
    for secret in (SECRET, "hunter2"):
        assert secret not in model.requests[-1].text + repr(list_runs(database))


def test_the_latest_failure_stands_until_the_model_works_again(home, database, model, start, ask):
    model.configure(home)
    model.play(http_error(404), "Fine.")
    with pytest.raises(ProviderError):
        ask()
    with start():
        pass
    assert "HTTP 404" in latest_failures(database)["dreamer"].cause
    ask()
    assert latest_failures(database) == {}


def test_a_fault_of_ours_is_recorded_as_a_failure(database, start):
    with pytest.raises(KeyError), start():
        raise KeyError("x")
    assert (list_runs(database)[0].outcome, list_runs(database)[0].cause) == ("failed", "KeyError: 'x'")


def test_the_command_lists_runs(home, project, model, ask):
    assert "No runs yet" in CliRunner().invoke(main, ["runs"]).output
    model.configure(home)
    model.play("no\x1b[2J")
    with pytest.raises(Malformed):
        ask(check=lambda text: [text])
    table = CliRunner().invoke(main, ["runs"], color=True).output
    assert "dreamer curate" in table and "malformed" in table and "of $2.00" in table and "\x1b" not in table
    [run] = json.loads(CliRunner().invoke(main, ["runs", "--json"]).output)
    assert (run["model"], run["requests"]) == ("openai-chat:scripted", 3)


def test_importing_the_layer_loads_no_sdk():
    code = "import sys, longthread.background.llm; print({'pydantic_ai', 'openai', 'anthropic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
