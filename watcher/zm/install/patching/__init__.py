"""Puts our entries into the user's files, and takes them out, leaving everything else as it was."""
