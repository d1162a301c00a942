"""longthread inside a Python program, with no daemon."""
