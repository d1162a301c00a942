"""Oh My Pi: how to launch it and read its transcripts."""
