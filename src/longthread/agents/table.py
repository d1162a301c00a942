"""The agents that `longthread run` knows, by the name of their program."""

from typing import NamedTuple

from longthread.agents import claude, codex, opencode, pi
from longthread.agents.launch import Recipe


class Agent(NamedTuple):
    npm_package: str
    launch: Recipe


AGENTS = {
    "claude": Agent("@anthropic-ai/claude-code", claude.launch),
    "codex": Agent("@openai/codex", codex.launch),
    "opencode": Agent("opencode-ai", opencode.launch),
    "pi": Agent("@mariozechner/pi-coding-agent", pi.launch),
}
