"""The long-running process: its routes, its life, and how commands reach it."""
