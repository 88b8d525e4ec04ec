"""The team server: the daemon's memory core and tools over HTTP, for many users."""
