"""Rebuilds a local store from a backup and from what can still be read."""
