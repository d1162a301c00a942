"""The sidekick: code searches memory and history for a task, a model words a briefing, and code checks its sources."""
