"""Takes text out of a local store for good."""
