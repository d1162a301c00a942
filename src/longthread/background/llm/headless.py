"""One request to the user's own agent: in an empty folder, with no tools, and gone when the request ends."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic_ai.messages import ModelResponse

from longthread.agents.headless import Headless, Reply, Start
from longthread.agents.table import AGENTS
from longthread.background.lifeline import if_cut_off
from longthread.background.llm.conversation import Conversation
from longthread.background.llm.endpoints import Endpoint
from longthread.background.llm.failures import NotConfigured, ProviderError
from longthread.background.llm.meter import Tab
from longthread.background.llm.text_tools import read_answer, write_prompt
from longthread.core.text import count_tokens, one_line
from longthread.jsontext import as_object, loads
from longthread.redaction import redact
from longthread.store.packing import storable

_LONGEST_LINE = 64 << 20
# These would tie the agent to the session from which we were started.
_NOT_INHERITED = ("LONGTHREAD_", "CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "OPENCODE_CONFIG_CONTENT", "OLDPWD")


async def send(endpoint: Endpoint, conversation: Conversation, tab: Tab, alive: Callable[[], None]) -> ModelResponse:
    recipe, reply = AGENTS[endpoint.agent].headless, Reply(tab)
    with (
        tempfile.TemporaryDirectory(prefix="longthread-") as folder,
        tempfile.TemporaryDirectory(prefix="longthread-") as scratch,
        tempfile.TemporaryFile() as prompt,
        tempfile.TemporaryFile() as errors,
    ):
        prompt.write(write_prompt(conversation).encode())
        prompt.seek(0)
        try:
            environment = _environment(endpoint, Path(folder))
            start = Start(
                endpoint.model, endpoint.effort, endpoint.bypass, environment, tab.output_limit, Path(scratch)
            )
            arguments = recipe.prepare(start)
            process = await asyncio.create_subprocess_exec(
                *(endpoint.agent, *arguments),
                cwd=folder,
                env=environment,
                stdin=prompt,
                stdout=asyncio.subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
                limit=_LONGEST_LINE,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as fault:
            tab.input = 0
            raise NotConfigured(f"{endpoint.name} cannot start: {fault}. Check that it runs by itself.") from None
        try:
            with if_cut_off(lambda: _kill(process)):
                await _read(process, recipe, reply, alive if recipe.STREAMS else lambda: None)
        finally:
            _kill(process)
            await process.wait()
            tab.output = tab.output or count_tokens(reply.text)
        if reply.error or not reply.complete:
            errors.seek(0)
            cause = one_line(redact(reply.error or errors.read().decode(errors="replace")), 300) or "no answer"
            raise ProviderError(f"{endpoint.name} failed: {cause.rstrip('.')}. Check that it works by itself.")
    parts = read_answer(storable(reply.text), conversation)
    return ModelResponse(parts, finish_reason="length" if reply.cut_off else "stop")


def _environment(endpoint: Endpoint, folder: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    urls = {name: endpoint.bypass(value) for name, value in kept.items() if name.endswith("_BASE_URL")}
    return kept | urls | {"PWD": str(folder)}


async def _read(process: asyncio.subprocess.Process, recipe: Headless, reply: Reply, alive: Callable[[], None]) -> None:
    assert process.stdout
    alive()
    async for line in process.stdout:
        alive()
        with suppress(ValueError, RecursionError):  # agents print notices between their events
            recipe.read(as_object(loads(line)), reply)
    await process.wait()


def _kill(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
