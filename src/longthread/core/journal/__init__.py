"""The tree of a session's messages, and how a request is matched against it."""
