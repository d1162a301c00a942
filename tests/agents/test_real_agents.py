"""The real programs, through `longthread run`, against the strict simulator."""

import json
from pathlib import Path

import pytest
from agents.drivers import DRIVERS
from agents.features import FEATURES, FILES, TASK, WINDOW, module_text
from agents.harness import open_bench

COLUMNS = ("claude", "codex", "opencode", "pi-anthropic")


@pytest.mark.agents
@pytest.mark.parametrize("name", DRIVERS)
def test_a_long_session(name, tmp_path, subtests):
    with open_bench(DRIVERS[name], tmp_path, WINDOW) as bench:
        for check in FEATURES:
            if check.applies_to(bench.driver):
                with subtests.test(check.__name__):
                    refused = len(bench.provider.refusals)
                    check(bench)
                    assert bench.provider.refusals[refused:] == []
        assert json.loads(bench.sandbox.longthread("status", "--json"))["problems"] == []


@pytest.mark.agents
def test_the_same_work_overflows_without_the_proxy(tmp_path):
    with open_bench(DRIVERS["pi-anthropic"], tmp_path, WINDOW) as bench:
        (path := bench.sandbox.project / "module.py").write_text(module_text(0))
        bench.steps.extend([[bench.driver.read(path)]] * FILES)
        bench.sandbox.execute("pi", *bench.driver.start, TASK)
    assert "prompt is too long" in bench.provider.refusals[0]


def test_the_table_in_the_docs_says_what_these_tests_check():
    def row(check):
        cells = ("yes" if check.applies_to(DRIVERS[name]) else "-" for name in COLUMNS)
        return f"| {' | '.join([check.__doc__, *cells])} |\n"

    table = "---|\n" + "".join(map(row, FEATURES)) + "\n"
    assert table in (Path(__file__).parents[2] / "docs/agents.md").read_text()
