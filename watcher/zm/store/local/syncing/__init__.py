"""The local store's side of keeping step with a team server."""
