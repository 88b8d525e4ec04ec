"""The two databases that a team server can run on, behind one interface."""
