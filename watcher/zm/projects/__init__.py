"""Finds out which project a folder belongs to."""
