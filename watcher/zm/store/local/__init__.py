"""One machine's store, on SQLite."""
