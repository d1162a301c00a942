"""How many facts of a transcript survive longthread's view, and the agent's own compaction. It uses a real model."""
