"""Tails the clients' transcripts, and stores what has consent."""
