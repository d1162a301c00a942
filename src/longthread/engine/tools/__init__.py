"""The agent's context tools, and the user's controls."""
