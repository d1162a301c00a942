"""The agents that `longthread run` knows, by the name of their program. A new one also goes into `names`."""

from typing import NamedTuple

from longthread.agents.claude import launch as claude
from longthread.agents.codex import launch as codex
from longthread.agents.gemini import launch as gemini
from longthread.agents.launch import Recipe
from longthread.agents.names import INSTALLABLE
from longthread.agents.omp import launch as omp
from longthread.agents.opencode import launch as opencode
from longthread.agents.pi import launch as pi


class Agent(NamedTuple):
    npm_package: str
    launch: Recipe


RUNNABLE = {
    "claude": Agent("@anthropic-ai/claude-code", claude.launch),
    "codex": Agent("@openai/codex", codex.launch),
    "opencode": Agent("opencode-ai", opencode.launch),
    "pi": Agent("@mariozechner/pi-coding-agent", pi.launch),
    "gemini": Agent("@google/gemini-cli", gemini.launch),
    "omp": Agent("@oh-my-pi/pi-coding-agent", omp.launch),
}
AGENTS = {name: RUNNABLE[name] for name in INSTALLABLE}
