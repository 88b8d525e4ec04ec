"""Consent, tailing transcripts, and what is derived from turns."""
