import asyncio
import json
import os
import sys

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from support.rig import DIALECT_NAMES, Rig

from longthread.cli import main
from longthread.config.config import ModelSettings
from longthread.engine.tools import binding


@pytest.fixture
def rig(home, project, tmp_path, monkeypatch):
    """On the store that commands open. It folds only when asked, and a call in this process does not wait."""
    monkeypatch.setattr(binding, "PATIENCE", 0)
    with Rig(tmp_path, window=200_000, settings=ModelSettings(cache_read=0, cache_ttl="never")) as rig:
        yield rig.move_to(home, project)


@pytest.fixture(params=DIALECT_NAMES)
def dialect(request):
    return request.param


@pytest.fixture
def tool():
    """`longthread tool`. Gives its output, or its error if it is expected to fail."""

    def call(name, *, hint="main", call_id="", status=0, **arguments):
        command = ["tool", name, "--hint", hint, "--call-id", call_id]
        result = CliRunner().invoke(main, command, input=json.dumps(arguments), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout_bytes.decode()

    return call


@pytest.fixture
def over_mcp(project):
    """Runs a coroutine function with the official client, connected to a real `longthread mcp`."""

    async def connected(talk, **options):
        server = StdioServerParameters(
            command=sys.executable,
            args=["-m", "longthread", "mcp"],
            env={name: value for name, value in os.environ.items() if name.startswith("LONGTHREAD_")},
            cwd=project,
        )
        async with Client(server, **options) as client:
            return await talk(client)

    return lambda talk, **options: asyncio.run(connected(talk, **options))
