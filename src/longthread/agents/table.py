"""The agents that `longthread run` knows, by the name of their program. A new one also goes into `names`."""

from typing import NamedTuple

from longthread.agents import claude, codex, gemini, omp, opencode, pi
from longthread.agents.launch import Recipe
from longthread.agents.names import INSTALLABLE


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
