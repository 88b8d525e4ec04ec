"""Keyword and vector indexes."""
