"""The team server's store. The same SQL runs on SQLite and on PostgreSQL; only search differs."""
