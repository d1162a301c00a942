"""Claude Code."""

from longthread.agents.agent import Agent

AGENT = Agent(
    "claude",
    "@anthropic-ai/claude-code",
    ide_extension="anthropic.claude-code-*",
    desktop_apps=("Applications/Claude.app", "AppData/Local/AnthropicClaude"),
)
