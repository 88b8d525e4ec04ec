"""The hook dialect that Claude Code defined and Codex shares."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import orjson

from zm.clients.client import Commands
from zm.clients.records import optional_string, session_and_folder, transcript_path
from zm.sessions.events import Event, Moment, Reply, Start, ToolUse

EVENT_NAMES = {
    Moment.SESSION_START: "SessionStart",
    Moment.PROMPT: "UserPromptSubmit",
    Moment.BEFORE_TOOL: "PreToolUse",
    Moment.AFTER_TOOL: "PostToolUse",
    Moment.TOOL_FAILED: "PostToolUseFailure",
    Moment.SUBAGENT_START: "SubagentStart",
    Moment.BEFORE_COMPACTION: "PreCompact",
    Moment.AFTER_COMPACTION: "PostCompact",
    Moment.STOP: "Stop",
    Moment.END: "SessionEnd",
}
_TAKE_CONTEXT = (Moment.SESSION_START, Moment.PROMPT, Moment.AFTER_TOOL, Moment.TOOL_FAILED, Moment.SUBAGENT_START)
_STARTS = {"resume": Start.RESUMED, "compact": Start.COMPACTED, "clear": Start.CLEARED}
# Well past the shim's own deadline, and within the 3 s that Codex allows at the end of a session.
TIMEOUT_SECONDS = 3
_ESCAPED_FENCE = re.compile(r"&lt;(?=[\s/]{0,20}zero-memory)", re.IGNORECASE)


def start_of(payload: dict[str, Any]) -> Start:
    return _STARTS.get(optional_string(payload.get("source")) or "", Start.NEW)


def parse_hook(
    read_tool: Callable[[Moment, dict[str, Any]], ToolUse | None],
    typed: Callable[[str], str],
    moment: Moment,
    payload: dict[str, Any],
) -> Event | None:
    where = session_and_folder(payload.get("session_id"), payload.get("cwd"))
    if where is None:
        return None
    return Event(
        moment,
        *where,
        transcript=transcript_path(payload.get("transcript_path")),
        start=start_of(payload),
        prompt=typed(optional_string(payload.get("prompt")) or ""),
        tool=read_tool(moment, payload) if isinstance(payload.get("tool_input"), dict) else None,
        from_subagent=bool(payload.get("agent_id")),
        subagent_id=optional_string(payload.get("agent_id")) or "",
    )


def format_reply(moment: Moment, reply: Reply, *, also_heard_at: Moment | None = None) -> bytes:
    """Uses only fields in Codex's strict schemas. Context at a stop is left out, since it forces another turn."""
    output: dict[str, Any] = {}
    if reply.for_model and moment in (*_TAKE_CONTEXT, also_heard_at):
        output["hookSpecificOutput"] = {"hookEventName": EVENT_NAMES[moment], "additionalContext": reply.for_model}
    if reply.refusal:
        output["hookSpecificOutput"] = {"hookEventName": EVENT_NAMES[moment], **denial(reply)}
    if reply.for_person and moment != Moment.END:
        output["systemMessage"] = reply.for_person
    return orjson.dumps(output) if output else b""


def safe_when_escaped(text: str) -> str:
    """Some clients escape `<` and `>`. Our own fence then arrives like this, and so a memory must not hold it."""
    return _ESCAPED_FENCE.sub("‹", text)


def denial(reply: Reply) -> dict[str, str]:
    return {"permissionDecision": "deny", "permissionDecisionReason": reply.refusal}


def groups(
    matchers: Mapping[Moment, str | None], commands: Commands, *, timeout: int = TIMEOUT_SECONDS, warns: bool = False
) -> dict[str, dict[str, Any]]:
    """Returns a hook for each moment, limited to the tools that its matcher names."""
    command = commands.hook_that_warns if warns else commands.hook
    return {
        EVENT_NAMES[moment]: {
            **({"matcher": matcher} if matcher else {}),
            "hooks": [{"type": "command", "command": command(moment), "timeout": timeout}],
        }
        for moment, matcher in matchers.items()
    }
