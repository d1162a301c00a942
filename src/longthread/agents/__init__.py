"""The coding agents: how to launch each through the proxy, and how to read its transcripts."""
