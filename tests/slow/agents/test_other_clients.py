"""The examples in docs/agents.md, run as they stand."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from slow.agents.drivers import KEY
from slow.agents.harness import Sandbox

from longthread.evaluation.simulator import Provider, Server

PAGE = (Path(__file__).parents[3] / "docs/agents.md").read_text()
EXAMPLES = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.partition("## Any other client")[2].partition("\n## ")[0], re.S))


@pytest.mark.parametrize(
    ("language", "program", "dialects"),
    [("sh", "sh", ["anthropic"]), ("python", sys.executable, ["anthropic", "chat", "responses", "gemini"])],
    ids=["curl", "sdks"],
)
def test_an_example_makes_a_session_in_each_dialect(language, program, dialects, tmp_path):
    if language == "sh" and not shutil.which("curl"):
        pytest.skip("curl is not installed")
    provider = Provider(lambda request: "Hello to you.")
    with Server(provider) as server, Sandbox(tmp_path, [Path(sys.executable).parent, "/usr/bin", "/bin"]) as sandbox:
        for name in ("anthropic", "openai", "gemini"):
            sandbox.configure(f'[providers.{name}]\nurl = "{server.url}"')
            sandbox.environment[f"{name.upper()}_API_KEY"] = KEY
        sandbox.execute(sys.executable, "-m", "longthread.daemon.wake")
        done = sandbox.execute(program, "-c", EXAMPLES[language])
        assert done.returncode == 0, done.stderr
        assert len(sandbox.sessions()) == len(dialects)
    assert provider.refusals == []
    assert [record.request.dialect for record in provider.records] == dialects
