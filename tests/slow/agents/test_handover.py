"""`run --from`, with the real programs."""

import re
from pathlib import Path

import pytest
from slow.agents.drivers import DRIVERS
from slow.agents.features import WINDOW
from slow.agents.harness import LONGTHREAD, add_bench, open_bench

from longthread.evaluation.simulator import Call

TASK, FACT, LINE = "Port the tide tables.", "Releases are cut from the lighthouse branch.", "HIGH_TIDE = 417"


def take_over(bench, prompt, steps=()):
    bench.steps.extend(steps)
    before = len(bench.turns)
    done = bench.sandbox.execute(LONGTHREAD, "run", "--from", "last", bench.driver.agent, *bench.driver.start, prompt)
    assert done.returncode == 0, done.stderr[-2000:]
    return bench.turns[before:]


def save_memory(request):
    folder = re.search(r"/[\w/.-]+/\.claude/projects/[\w-]+/memory", request.text)[0]  # as its prompt names it
    text = f"---\nname: releases\ndescription: {FACT}\n---\n{FACT}\n"
    return Call("Write", {"file_path": str(Path(folder, "releases.md")), "content": text})


@pytest.mark.agents
def test_claude_code_to_codex_and_back(tmp_path):
    with open_bench(DRIVERS["claude"], tmp_path, WINDOW) as claude:
        (tides := claude.sandbox.project / "tides.py").write_text(f"{LINE}\n")
        claude.run(*claude.driver.start, TASK, steps=[[claude.driver.read(tides)], [save_memory]])
        with add_bench(DRIVERS["codex"], claude.sandbox, WINDOW) as codex:
            ref = re.search(rf'"ref": ?"(m\d+)".*{LINE}', claude.sandbox.longthread("export", claude.agents_id))[1]
            first, second = take_over(codex, "Go on with the neap tides.", [[codex.driver.expand(ref)]])
        (back,) = take_over(claude, "Finish it.")
    assert TASK in first.text and f"{FACT} (not checked; saved by Claude Code)" in first.text
    assert LINE in "".join(part.text for part in second.request.results)
    assert TASK in back.text and "Go on with the neap tides." in back.text
    assert "saved by Claude Code" not in back.text
    assert claude.faults() == codex.faults() == []


@pytest.mark.agents
@pytest.mark.parametrize("name", ["gemini", "omp", "opencode", "opencode-2", "pi-chat"])
def test_each_other_agent_takes_over(name, tmp_path):
    with open_bench(DRIVERS[name], tmp_path, WINDOW) as bench:
        bench.sandbox.configure("[memory]\nrecent_work = false")  # that would tell of the task too
        (tides := bench.sandbox.project / "tides.py").write_text(f"{LINE}\n")
        bench.run(*bench.driver.start, TASK, steps=[[bench.driver.read(tides)]])
        first, second = take_over(bench, "Go on with the neap tides.", [[bench.driver.read(tides)]])
    assert TASK in first.text and TASK in second.text
    assert bench.faults() == []
