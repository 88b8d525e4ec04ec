"""Decides whose conversations may be captured, and when."""
