"""The daemon's side of a team server: signing in and keeping step."""
