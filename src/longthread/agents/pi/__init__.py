"""Pi."""

from longthread.agents.agent import Agent

AGENT = Agent(
    "pi", "@mariozechner/pi-coding-agent", resumes_with=("-c", "--continue", "-r", "--resume", "--session", "--fork")
)
