"""A memory's life: how it is saved, changed, retired, kept fresh and written to files."""
