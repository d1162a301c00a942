"""Codex."""

from longthread.agents.agent import Agent

AGENT = Agent("codex", "@openai/codex", ide_extension="openai.chatgpt-*", desktop_apps=("Applications/Codex.app",))
