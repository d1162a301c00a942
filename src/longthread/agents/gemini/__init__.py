"""Gemini CLI: how to launch it and read its transcripts."""
