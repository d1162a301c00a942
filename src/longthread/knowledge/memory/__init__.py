"""Lasting facts about a project, tied to its code, and notes for later."""
