"""Finds memories and turns by words and by meaning, and decides which are relevant enough to offer."""
