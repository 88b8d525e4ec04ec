"""The hook dialect that Claude Code defined and Codex shares."""

import os
from collections.abc import Iterable
from typing import Any

import orjson

from zm.briefing.events import Event, Moment, Reply, Start
from zm.clients.client import Commands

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
    def text(name: str) -> str:
        value = payload.get(name)
        return value if isinstance(value, str) else ""

    session_id, folder, transcript = text("session_id"), text("cwd"), text("transcript_path")
    if not (0 < len(session_id) <= 200 and is_usable_path(folder)):
        return None
    return Event(
        moment,
        session_id,
        folder,
        transcript=transcript if is_usable_path(transcript) else None,
        start=_STARTS.get(text("source"), Start.NEW),
        prompt=text("prompt"),
        from_subagent=bool(payload.get("agent_id")),
    )


def is_usable_path(path: object) -> bool:
    return isinstance(path, str) and os.path.isabs(path) and len(path) < 4096 and "\0" not in path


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
