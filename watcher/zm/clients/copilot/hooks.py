"""Copilot CLI's hook payloads and replies. A hook in another client's format gets the same fields in snake_case."""

from collections.abc import Mapping
from typing import Any

import orjson

from zm.clients import hook_json
from zm.clients.copilot.transcript import TOOLS, typed_text
from zm.clients.records import embedded_object, optional_string, session_and_folder, transcript_path
from zm.sessions.events import Event, Moment, Reply, Start

EVENT_NAMES = {
    Moment.SESSION_START: "sessionStart",
    Moment.PROMPT: "userPromptSubmitted",
    Moment.BEFORE_TOOL: "preToolUse",
    Moment.AFTER_TOOL: "postToolUse",
    Moment.BEFORE_COMPACTION: "preCompact",
    Moment.STOP: "agentStop",
    Moment.END: "sessionEnd",
}
_TAKE_CONTEXT = (Moment.SESSION_START, Moment.PROMPT, Moment.AFTER_TOOL, Moment.SUBAGENT_START)


def is_caller(payload: Mapping[str, Any]) -> bool:
    """Claude Code sends no time. It and VS Code name a transcript of their own at every event."""
    transcript = str(payload.get("transcript_path", "/events.jsonl"))
    return "timestamp" in payload and "hookEventName" not in payload and transcript.endswith("/events.jsonl")


def parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    def field(camel_case: str, snake_case: str, holder: dict[str, Any] = payload) -> Any:
        return holder.get(camel_case, holder.get(snake_case))

    parent = field("parentAgentId", "parent_agent_id")  # A subagent has a session id of its own.
    where = session_and_folder(parent or field("sessionId", "session_id"), payload.get("cwd"))
    if where is None:
        return None
    result = embedded_object(field("toolResult", "tool_result"))
    outcome = TOOLS.outcome(optional_string(field("textResultForLlm", "text_result_for_llm", result)) or "")
    return Event(
        Moment.SUBAGENT_START if parent and moment == Moment.PROMPT else moment,
        *where,
        transcript=transcript_path(field("transcriptPath", "transcript_path")),
        # What the start hook said is not restored with the conversation.
        start=Start.CLEARED if payload.get("source") == "resume" else Start.NEW,
        prompt=typed_text(optional_string(payload.get("prompt")) or ""),
        tool=TOOLS.use(field("toolName", "tool_name"), field("toolArgs", "tool_input"), outcome),
        from_subagent=bool(parent),
        subagent_id=str(field("sessionId", "session_id")) if parent else "",
        ends_window=moment == Moment.BEFORE_COMPACTION,
        may_go_unheard=moment not in EVENT_NAMES,
    )


def format_reply(moment: Moment, reply: Reply) -> bytes:
    output: dict[str, Any] = hook_json.denial(reply) if reply.refusal else {}
    if reply.for_model and moment in _TAKE_CONTEXT:
        output["additionalContext"] = reply.for_model
    progress = orjson.dumps({"type": "progress", "message": reply.for_person}) + b"\n" if reply.for_person else b""
    return progress + orjson.dumps(output)
