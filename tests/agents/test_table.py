"""Each agent's folder holds what its record promises."""

import subprocess
import sys

import pytest

from longthread.agents.table import AGENTS
from longthread.config.background import ModelChoice


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_an_agents_modules_define_what_their_callers_use(agent):
    parts = [agent.launch, agent.reader.places, agent.reader.sources, agent.reader.read]
    if agent.is_installable:
        parts += [agent.planner.folder, agent.planner.plan]
    if agent.runs_headless:
        parts += [agent.headless.prepare, agent.headless.read]
        assert isinstance(agent.headless.STREAMS, bool)
    assert all(map(callable, parts))


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_the_config_accepts_exactly_the_agents_that_run_headless(agent):
    if agent.runs_headless:
        assert ModelChoice(f"agent:{agent.name}").kind == "agent"
    else:
        with pytest.raises(ValueError, match="model must be one of"):
            ModelChoice(f"agent:{agent.name}")


def test_the_table_loads_only_the_records():
    script = "import sys, longthread.agents.table; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    inside = {name.removeprefix("longthread.agents.") for name in loaded if name.startswith("longthread.agents.")}
    assert inside == {"agent", "table", *AGENTS}
