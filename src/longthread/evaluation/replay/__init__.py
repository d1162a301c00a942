"""What a recorded session would have cost through longthread, beside the agent's own compaction. All offline."""
