"""The index as one SQLite file for each project, with FTS5 and vectors that are compared in memory."""
