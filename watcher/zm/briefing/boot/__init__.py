"""The briefing for programs that have no hooks."""
