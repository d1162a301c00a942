"""longthread keeps a coding agent's session alive. See docs/architecture.md for the layout."""
