"""Codex."""

from longthread.agents.agent import Agent

AGENT = Agent(
    "codex",
    "@openai/codex",
    resumes_with=("resume", "fork"),
    ide_extension="openai.chatgpt-*",
    desktop_apps=("Applications/Codex.app",),
)
