"""Turns what was said in sessions into memories."""
