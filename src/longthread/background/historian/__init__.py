"""Summaries by a background model, and what the project learns from them.

`historian.update.update_session(home, database, session_id)` brings one session's summaries up to date, in the
caller's thread, and returns a `Report`: the spans `summarised`, those that `failed` with their causes, how many are
`left`, and the counts of `memories` and `observations`. It raises nothing for a model's failure, and does nothing if no
model is picked or nothing is due. What it spent is in `store.runs.session_spend`. The worker runs the same function.
"""
