"""What is known of a project: memory, search, history and code."""
