"""The real programs, through `longthread run`, against the strict simulator."""

import json
from pathlib import Path

import pytest
from slow.agents.drivers import DRIVERS
from slow.agents.features import FEATURES, FILES, TASK, WINDOW, module_text
from slow.agents.harness import add_bench, open_bench

COLUMNS = ("claude", "codex", "gemini", "omp", "opencode", "opencode-2", "pi-anthropic")


@pytest.mark.agents
@pytest.mark.parametrize("name", DRIVERS)
def test_a_long_session(name, tmp_path, subtests):
    with open_bench(DRIVERS[name], tmp_path, WINDOW) as bench:
        for check in FEATURES:
            if check.applies_to(bench.driver):
                with subtests.test(check.__name__):
                    before = len(bench.provider.records)
                    check(bench)
                    assert bench.faults(before) == []
        assert json.loads(bench.sandbox.longthread("status", "--json"))["problems"] == []


@pytest.mark.agents
def test_the_same_work_overflows_without_the_proxy(tmp_path):
    with open_bench(DRIVERS["pi-anthropic"], tmp_path, WINDOW) as bench:
        (path := bench.sandbox.project / "module.py").write_text(module_text(0))
        bench.steps.extend([[bench.driver.read(path)]] * FILES)
        bench.sandbox.execute("pi", *bench.driver.start, TASK)
    assert "prompt is too long" in bench.provider.refusals[0]


@pytest.mark.agents
def test_a_memory_from_claude_code_opens_a_new_codex_session(tmp_path):
    fact = "Releases are cut from the lighthouse branch on Tuesdays."
    with open_bench(DRIVERS["claude"], tmp_path, WINDOW) as claude:
        remember = claude.driver.call_tool("ctx_memory", {"action": "add", "text": fact})
        claude.run(*claude.driver.start, "Note how we release.", steps=[[remember]])
        with add_bench(DRIVERS["codex"], claude.sandbox, WINDOW) as codex:
            (first,) = codex.run(*codex.driver.start, "Say hello.")
    assert first.text.count(fact) == 1
    assert claude.faults() == codex.faults() == []


def test_the_table_in_the_docs_says_what_these_tests_check():
    def row(check):
        cells = ("yes" if check.applies_to(DRIVERS[name]) else "-" for name in COLUMNS)
        return f"| {' | '.join([check.__doc__, *cells])} |\n"

    table = "---|\n" + "".join(map(row, FEATURES)) + "\n"
    assert table in (Path(__file__).parents[3] / "docs/measurements.md").read_text()
