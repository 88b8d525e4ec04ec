"""Starts a client with a briefing, for `zm wrap`."""
