"""Gemini CLI."""

from longthread.agents.agent import Agent

AGENT = Agent("gemini", "@google/gemini-cli")
