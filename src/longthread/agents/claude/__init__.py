"""Claude Code."""

from longthread.agents.agent import Agent

AGENT = Agent(
    "claude",
    "@anthropic-ai/claude-code",
    resumes_with=("-c", "--continue", "-r", "--resume"),
    ide_extension="anthropic.claude-code-*",
    desktop_apps=("Applications/Claude.app", "AppData/Local/AnthropicClaude"),
)
