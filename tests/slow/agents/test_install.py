"""The real programs, started directly after `longthread install`, with no daemon running."""

import pytest
from slow.agents.drivers import DRIVERS
from slow.agents.harness import open_bench

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("name", ["pi-chat", "claude", "codex", "opencode"])
def test_an_installed_agent_starts_the_daemon_and_lands_in_its_project(name, tmp_path):
    with open_bench(DRIVERS[name], tmp_path, 200_000) as bench:
        sandbox, agent = bench.sandbox, bench.driver.agent
        sandbox.longthread("install", agent)
        assert "not running" in sandbox.longthread("stop")

        (turn,) = bench.run(*bench.driver.start, "Say hello.", through_proxy=False)

        assert "Finished." in bench.output
        assert [session["directory"] for session in sandbox.sessions()] == [str(sandbox.project)]
        assert b"mcp__longthread" in turn.body or b"ctx_expand" in turn.body

        (again,) = bench.run(*bench.driver.start, "Now through `run`, which must wire nothing twice.")
        assert again.body.count(b"ctx_expand") == turn.body.count(b"ctx_expand") + 1  # recent work names it once
        assert len(sandbox.sessions()) == 2
        assert bench.faults() == []

        sandbox.longthread("uninstall", agent)
        assert not any("longthread" in (sandbox.home / path).read_text() for path in bench.config)
