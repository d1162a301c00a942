"""Rebuilding a damaged store file from what is readable in it, and from the newest backup."""
