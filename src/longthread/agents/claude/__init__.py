"""Claude Code: how to launch it and read its transcripts."""
