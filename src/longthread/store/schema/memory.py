"""Memories and notes."""
