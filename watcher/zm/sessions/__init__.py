"""Tells a session's story: its context windows, its hand-off and its receipt."""
