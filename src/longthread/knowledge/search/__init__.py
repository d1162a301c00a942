"""Search over a project's messages, blocks, memories, notes and commits. The index is derived from the store and git.

- `upkeep.catch_up(home, database, project_id, seconds)` indexes and embeds for about that long, and says whether work
  remains. It is safe to kill, and never downloads.
- `hints.strong_matches(home, database, project_id, session_id, text, refs)` is for the request path: full text only.
- `purge.purge_sessions(home, database, session_ids)` and `purge.purge_project(home, database, project_id)`
  take text out of the files. Call them after the rows have left the store, or it would be indexed again.
- `searcher.search(home, database, checkout, query, filters)` is the search itself.

All of them work on `index.Index` and `vectors.Vectors`, which `opening` takes from `sqlite` or `postgres`.
"""
