"""Copying a SQLite store into a team's, as one member. `transfer` does it; `tables` says what becomes of each."""
