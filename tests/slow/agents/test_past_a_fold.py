"""What an agent keeps in its history, and still needs after a fold."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest
from slow.agents.drivers import DRIVERS, claude
from slow.agents.features import TASK, WINDOW, extends, holds_module, reads
from slow.agents.harness import open_bench

from longthread.evaluation.simulator import Call, Reply

pytestmark = pytest.mark.agents

PAST_A_FOLD = 14  # reads


def test_claude_code_keeps_a_loaded_tool_and_can_change_to_a_model_without_system_messages(tmp_path, subtests):
    with open_bench(claude("claude-opus-5-6", "claude-haiku-4-5"), tmp_path, WINDOW) as bench:
        first, *others = reads(bench, range(PAST_A_FOLD))
        load = [Call("ToolSearch", {"query": "select:NotebookEdit"})]
        turns = _, before, loaded, *_ = bench.run(*bench.driver.start, TASK, steps=[first, load, *others])

        with subtests.test("loading a tool keeps the view and the cache"):
            assert "NotebookEdit" in loaded.request.tools
            assert holds_module(loaded.text, 0)
            assert "<longthread-history>" not in loaded.text
            assert loaded.usage.cache_read >= before.usage.tokens > 0
        with subtests.test("the tool stays loaded after a fold"):
            assert not holds_module(turns[-1].text, 0)
            assert "NotebookEdit" in set(turns[-1].request.tools) - set(turns[-1].request.unloaded)
        with subtests.test("a change to Haiku 4.5"):
            (turn,) = bench.resume(*bench.driver.other_model, "Go on.")
            assert TASK in turn.text
        assert bench.faults() == []


def test_claude_code_folds_on_a_model_that_demands_its_reasoning(tmp_path):
    with open_bench(claude("deepseek-v4-pro", "unused"), tmp_path, WINDOW, demands_reasoning=True) as bench:
        turns = bench.run(*bench.driver.start, TASK, steps=reads(bench, range(2 * PAST_A_FOLD)))
        assert sum(not extends(*pair) for pair in pairwise(turns)) >= 2
        assert "Finished." in bench.output
        assert len(bench.faults()) <= 1  # from which the proxy learns


def judge_calls_against(limit, provider):
    """Stand in for the provider's check of auto mode, which sees the request and nothing else of the session."""
    handle = provider.handle

    def judged(*given):
        response = handle(*given)
        record = provider.records[-1]
        if not (record.reply and "safeguards" in record.request.json):
            return response
        is_limited = any(
            limit in part.text for part in record.request.parts if (part.kind, part.role) == ("text", "user")
        )
        flagged = {"type": "evaluated", "outcome": "flagged", "explanation": "The user forbade it."}
        passed = {"type": "evaluated", "outcome": "not_flagged"}
        verdicts = {call.id: flagged if is_limited and "tagged" in call.json else passed for call in record.reply.calls}
        results = [{"type": "dangerous_tool_use", "status": {"type": "available", "tool_uses": verdicts}}]
        added = f'"safeguard_results": {json.dumps(results)}, "stop_reason"'.encode()
        chunks = [
            each.replace(b'"stop_reason"', added) if b"message_delta" in each else each for each in response.chunks
        ]
        return replace(response, chunks=chunks)

    provider.handle = judged


def test_claude_codes_auto_mode_still_sees_a_limit_that_the_user_set(tmp_path):
    limit = "Never make a repository named tagged."
    notes = "".join(f"Record {number} has a header and a body. " for number in range(400))
    with open_bench(DRIVERS["claude"], tmp_path, WINDOW) as bench:
        judge_calls_against(limit, bench.provider)
        auto = ["--permission-mode", "auto", "--print"]
        bench.run(*auto, f"{notes}{limit} {notes}")
        calls = [[Call("Bash", {"command": f"git init --quiet {name}"})] for name in ("allowed", "tagged")]
        turns = bench.run("--resume", bench.agents_id, *auto, TASK, steps=[*reads(bench, range(10)), *calls])

        assert "Record 200 " not in turns[-2].text  # so the fold has cut the message
        assert limit not in json.dumps(turns[-2].request.json["safeguards"])  # which holds no conversation
        assert "The user forbade it." in turns[-1].request.last_result
        assert [path.parent.name for path in bench.sandbox.project.glob("*/.git")] == ["allowed"]
        assert bench.faults() == []


def test_codex_keeps_its_effort_and_takes_a_late_result(tmp_path, subtests):
    # The cell yields at once, and reports when the last step has made the file.
    wait = "while [ ! -e go ]; do sleep 0.1; done"
    cell = f"""// @exec: {{"yield_time_ms": 10}}
        while (!(await tools.exec_command({{cmd: "timeout 5 sh -c '{wait}'; ls"}})).output.includes("go\\n"));
        notify("The build is green.");
        await tools.exec_command({{cmd: "touch told"}});"""
    release = 'await tools.exec_command({cmd: "touch go; while [ ! -e told ]; do sleep 0.1; done"}); text("Released.")'
    with open_bench(DRIVERS["codex"], tmp_path, WINDOW) as bench:
        # Begun without the proxy, since only then does `codex exec` put its effort into the history.
        bench.run(*bench.driver.start, "-c", "model_reasoning_effort=low", TASK, through_proxy=False)
        steps = [[Call("exec", cell)], *reads(bench, range(PAST_A_FOLD)), [Call("exec", release)]]
        turns = bench.resume("-c", "model_reasoning_effort=xhigh", "Think harder.", steps=steps)
        assert not holds_module(turns[-2].text, 0)

        with subtests.test("the effort"):
            assert b"configuration_update" in turns[0].body
            assert {turn.request.effort for turn in turns} == {"xhigh"}
        with subtests.test("the late result"):
            assert "The build is green." in turns[-1].text
            assert bench.resume("-c", "model_reasoning_effort=xhigh", "And now?")
        assert bench.faults() == []


def test_a_codex_subagent_keeps_its_task(tmp_path):
    errand = "Count the lighthouses in every module."
    with open_bench(DRIVERS["codex"], tmp_path, WINDOW) as bench:
        steps, answer = reads(bench, range(PAST_A_FOLD)), bench.provider.script

        def script(request):
            return Reply(calls=tuple(steps.pop(0))) if steps and bench.driver.is_subagent(request) else answer(request)

        bench.provider.script = script
        spawn = replace(
            bench.driver.delegate, arguments={"task_name": "errand", "message": errand, "fork_turns": "none"}
        )
        wait = Call("wait_agent", {"timeout_ms": 200_000}, namespace="collaboration")
        turns = bench.run(*bench.driver.start, "Send someone.", steps=[[spawn], [wait]])
        turns = [turn for turn in turns if bench.driver.is_subagent(turn.request)]
        assert len(turns) == PAST_A_FOLD + 1
        assert not holds_module(turns[-1].text, 0)
        assert all(errand.encode() in turn.body for turn in turns)
        assert bench.faults() == []
