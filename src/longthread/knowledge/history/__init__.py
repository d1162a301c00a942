"""Getting the past back out of the journal."""
