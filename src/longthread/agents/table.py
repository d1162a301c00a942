"""The agents that `longthread run` knows, by the name of their program."""

from typing import NamedTuple

from longthread.agents import claude, codex, gemini, omp, opencode, pi
from longthread.agents.launch import Recipe


class Agent(NamedTuple):
    npm_package: str
    launch: Recipe


# These can also be installed into, imported from and used as the background model.
AGENTS = {
    "claude": Agent("@anthropic-ai/claude-code", claude.launch),
    "codex": Agent("@openai/codex", codex.launch),
    "opencode": Agent("opencode-ai", opencode.launch),
    "pi": Agent("@mariozechner/pi-coding-agent", pi.launch),
}
RUNNABLE = AGENTS | {
    "gemini": Agent("@google/gemini-cli", gemini.launch),
    "omp": Agent("@oh-my-pi/pi-coding-agent", omp.launch),
}
