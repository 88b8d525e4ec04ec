"""Memories from files that people already keep: notes, rules files and exports."""
