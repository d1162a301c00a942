"""A folder of code as it is now: its git history, files and symbols. Nothing here writes to it."""
