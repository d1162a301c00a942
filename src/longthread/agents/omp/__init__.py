"""Oh My Pi."""

from longthread.agents.agent import Agent

AGENT = Agent("omp", "@oh-my-pi/pi-coding-agent")
