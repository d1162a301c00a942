"""Bringing the sessions in agents' own files into the journal."""
