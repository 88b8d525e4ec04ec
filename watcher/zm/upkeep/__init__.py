"""Backs up, erases and scrubs all that zero-memory has stored."""
