"""Setup, backup, repair, forget and migrate."""
