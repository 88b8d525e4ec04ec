"""Files that are installed into each client."""
