"""Parses command lines as Bash does, without running them."""
