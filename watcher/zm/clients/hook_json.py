"""The hook dialect that Claude Code defined and Codex shares."""

from collections.abc import Iterable
from typing import Any

import orjson

from zm.briefing.events import Event, Moment, Reply, Start
from zm.clients.client import Commands
from zm.clients.records import absolute_path, identifier, optional_string

EVENT_NAMES = {
    Moment.SESSION_START: "SessionStart",
    Moment.PROMPT: "UserPromptSubmit",
    Moment.BEFORE_COMPACTION: "PreCompact",
    Moment.AFTER_COMPACTION: "PostCompact",
    Moment.STOP: "Stop",
    Moment.END: "SessionEnd",
}
_STARTS = {"resume": Start.RESUMED, "compact": Start.COMPACTED, "clear": Start.CLEARED}
# Well past the shim's own deadline, and within the 3 s that Codex allows at the end of a session.
_TIMEOUT_SECONDS = 3


def parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    """None if the payload does not say which session and folder it is about."""
    try:
        session_id, folder = identifier(payload.get("session_id")), absolute_path(payload.get("cwd"))
    except ValueError:
        return None
    transcript = optional_string(payload.get("transcript_path")) or ""
    return Event(
        moment,
        session_id,
        folder,
        transcript=transcript if transcript.startswith("/") and transcript.isprintable() else None,
        start=_STARTS.get(optional_string(payload.get("source")) or "", Start.NEW),
        prompt=optional_string(payload.get("prompt")) or "",
        from_subagent=bool(payload.get("agent_id")),
    )


def format_reply(moment: Moment, reply: Reply) -> bytes:
    """Only fields that are in Codex's strict schemas, and never context at a stop: that forces another model turn."""
    output: dict[str, Any] = {}
    if reply.for_model and moment in (Moment.SESSION_START, Moment.PROMPT):
        output["hookSpecificOutput"] = {"hookEventName": EVENT_NAMES[moment], "additionalContext": reply.for_model}
    if reply.for_person and moment != Moment.END:
        output["systemMessage"] = reply.for_person
    return orjson.dumps(output) if output else b""


def handlers(moments: Iterable[Moment], commands: Commands) -> dict[str, dict[str, Any]]:
    return {
        EVENT_NAMES[moment]: {"type": "command", "command": commands.hook(moment), "timeout": _TIMEOUT_SECONDS}
        for moment in moments
    }
