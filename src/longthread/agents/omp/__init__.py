"""Oh My Pi."""

from longthread.agents.agent import Agent

AGENT = Agent(
    "omp", "@oh-my-pi/pi-coding-agent", resumes_with=("-c", "--continue", "-r", "--resume", "--session", "--fork")
)
