"""Gemini CLI."""

from longthread.agents.agent import Agent

AGENT = Agent("gemini", "@google/gemini-cli", resumes_with=("-r", "--resume"))
