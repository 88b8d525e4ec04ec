"""The zm command: it parses, calls the daemon and prints."""
