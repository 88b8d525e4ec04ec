"""Moves all memories and sessions to another machine, through one file."""
