"""Every agent, by the name of its program.

A new agent is a folder beside this file and an entry here. What its traffic looks like goes in `core/agents/`.
docs/architecture.md has the recipe.
"""

from longthread.agents import claude, codex, gemini, omp, opencode, pi
from longthread.agents.agent import Agent

# The first agent to claim a transcript gets it. Pi would claim Oh My Pi's, so it comes later.
AGENTS: dict[str, Agent] = {each.AGENT.name: each.AGENT for each in (claude, codex, gemini, omp, opencode, pi)}
INSTALLABLE = tuple(name for name, agent in AGENTS.items() if agent.is_installable)
