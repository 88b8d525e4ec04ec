"""Cursor's hook payloads and replies."""

import re
from typing import Any

import orjson

from zm.clients.cursor.typed_text import typed_text
from zm.clients.records import absolute_path, embedded_object, exit_status, identifier, optional_string, transcript_path
from zm.clients.toolset import Outcome, Toolset
from zm.sessions.events import Event, Moment, Reply

EVENT_NAMES = {
    Moment.SESSION_START: "sessionStart",
    Moment.PROMPT: "beforeSubmitPrompt",
    Moment.BEFORE_TOOL: "preToolUse",
    Moment.AFTER_TOOL: "postToolUse",
    Moment.BEFORE_COMPACTION: "preCompact",
    Moment.STOP: "stop",
    Moment.END: "sessionEnd",
}
TOOLS = Toolset(
    shell=("Shell",),
    edit=("Write", "StrReplace", "Edit", "MultiEdit", "Delete", "ApplyPatch", "EditNotebook"),
    read=("Read",),
    search=("Grep", "Glob"),
    todos=("TodoWrite", "content"),
)
_IDE_VERSION = re.compile(r"(\d{1,3})\.(\d{1,4})\.(\d{1,4})")  # The command line's begins with a year.
_FIRST_TO_HEAR_PROMPT_HOOKS = (3, 20, 17)


def parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    try:
        session_id = identifier(payload.get("conversation_id") or payload.get("session_id"))
        roots = payload.get("workspace_roots")
        folder, *others = map(absolute_path, roots if isinstance(roots, list) else ())
    except ValueError:
        return None
    outcome = _outcome(embedded_object(payload.get("tool_output")))
    return Event(
        moment,
        session_id,
        folder,
        other_folders=tuple(others),
        transcript=transcript_path(payload.get("transcript_path")),
        prompt=typed_text(optional_string(payload.get("prompt")) or ""),
        tool=TOOLS.use(payload.get("tool_name"), payload.get("tool_input"), outcome),
        ends_window=moment == Moment.BEFORE_COMPACTION,
        may_go_unheard=moment not in EVENT_NAMES or (moment == Moment.PROMPT and not _hears_prompt_hooks(payload)),
    )


def _hears_prompt_hooks(payload: dict[str, Any]) -> bool:
    version = _IDE_VERSION.match(optional_string(payload.get("cursor_version")) or "")
    return version is not None and tuple(map(int, version.groups())) >= _FIRST_TO_HEAR_PROMPT_HOOKS


def _outcome(result: dict[str, Any]) -> Outcome:
    output = "\n".join(optional_string(result.get(key)) or "" for key in ("output", "stdout", "stderr"))
    return TOOLS.outcome(output, status=exit_status(result.get("exitCode")))


def format_reply(moment: Moment, reply: Reply) -> bytes:
    """A reply at a stop has no message, since that would start another turn."""
    output: dict[str, Any] = {"continue": True} if moment == Moment.PROMPT else {}
    if moment in (Moment.SESSION_START, Moment.PROMPT, Moment.AFTER_TOOL) and (text := reply.for_model_with_warning):
        output["additional_context"] = text
    if reply.refusal:
        output = {"permission": "deny", "agent_message": reply.refusal, "user_message": reply.refusal}
    return orjson.dumps(output)
