"""Gemini CLI's hook payloads and replies."""

from typing import Any

import orjson

from zm.clients.gemini.compaction import briefing_lost_at
from zm.clients.gemini.transcript import TOOLS, outcome_of, typed
from zm.clients.hook_json import safe_when_escaped, start_of
from zm.clients.records import embedded_object, optional_string, session_and_folder, text_blocks, transcript_path
from zm.sessions.events import Event, Moment, Reply

# Not PreCompress, which fires before every request.
EVENT_NAMES = {
    Moment.SESSION_START: "SessionStart",
    Moment.PROMPT: "BeforeAgent",
    Moment.BEFORE_TOOL: "BeforeTool",
    Moment.AFTER_TOOL: "AfterTool",
    Moment.STOP: "AfterAgent",
    Moment.END: "SessionEnd",
}
_TAKE_CONTEXT = (Moment.SESSION_START, Moment.PROMPT, Moment.AFTER_TOOL)


def parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    where = session_and_folder(payload.get("session_id"), payload.get("cwd"))
    if where is None:
        return None
    transcript, response = (
        transcript_path(payload.get("transcript_path")),
        embedded_object(payload.get("tool_response")),
    )
    outcome = outcome_of("\n".join(text_blocks(response.get("llmContent"))), bool(response.get("error")))
    return Event(
        moment,
        *where,
        transcript=transcript,
        start=start_of(payload),
        prompt=typed(optional_string(payload.get("prompt")) or ""),
        tool=TOOLS.use(payload.get("tool_name"), payload.get("tool_input"), outcome if response else None),
        compacted_at=briefing_lost_at(transcript) if transcript and moment in _TAKE_CONTEXT else None,
    )


def format_reply(moment: Moment, reply: Reply) -> bytes:
    output: dict[str, Any] = {"decision": "deny", "reason": reply.refusal} if reply.refusal else {}
    if reply.for_model and moment in _TAKE_CONTEXT:
        context = safe_when_escaped(reply.for_model)
        output["hookSpecificOutput"] = {"hookEventName": EVENT_NAMES[moment], "additionalContext": context}
    if reply.for_person:
        output["systemMessage"] = reply.for_person
    return orjson.dumps(output)
