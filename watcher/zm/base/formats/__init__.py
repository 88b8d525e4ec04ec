"""Reads JSON and TOML as programs and people write them, and changes them in place."""
