"""Editors for the clients' own config files."""
