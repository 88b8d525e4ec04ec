"""The kinds and scopes of memories."""

# What stays true until someone changes it, and so leads a briefing.
LASTING_KINDS = ("decision", "convention", "preference", "gotcha")
PASSING_KINDS = ("reference", "fact", "episode")
LOOP_KINDS = ("task", "open-question")
KINDS = LASTING_KINDS + PASSING_KINDS + LOOP_KINDS

SCOPES = ("project", "personal", "core", "team")
PROJECT_SCOPES = ("project", "team")
