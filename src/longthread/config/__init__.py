"""Where longthread keeps its files, and what the user has configured."""
