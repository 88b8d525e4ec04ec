"""Shared memories as files in the repository, so that a team needs only git."""
