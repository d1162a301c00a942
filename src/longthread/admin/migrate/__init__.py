"""Copying a SQLite store into a team's, as one member. `run.Transfer` does it; `tables` says what becomes of each."""
