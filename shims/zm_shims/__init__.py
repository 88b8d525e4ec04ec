"""Programs that clients start, and the socket protocol. Standard library only."""
