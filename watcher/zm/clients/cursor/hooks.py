"""Cursor's hook payloads and replies."""

import re
from typing import Any

import orjson

from zm.briefing.events import Event, Moment, Reply, ToolKind, ToolUse
from zm.clients.records import (
    absolute_path,
    embedded_object,
    exit_status,
    identifier,
    optional_string,
    transcript_path,
    with_warning,
)

EVENT_NAMES = {
    Moment.SESSION_START: "sessionStart",
    Moment.PROMPT: "beforeSubmitPrompt",
    Moment.BEFORE_TOOL: "preToolUse",
    Moment.AFTER_TOOL: "postToolUse",
    Moment.BEFORE_COMPACTION: "preCompact",
    Moment.STOP: "stop",
    Moment.END: "sessionEnd",
}
EDITING_TOOLS = ("Write", "StrReplace", "Edit", "MultiEdit", "Delete")
_IDE_VERSION = re.compile(r"(\d{1,3})\.(\d{1,4})\.(\d{1,4})")  # The command line's begins with a year.
_FIRST_TO_HEAR_PROMPT_HOOKS = (3, 20, 17)


def parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    try:
        session_id = identifier(payload.get("conversation_id") or payload.get("session_id"))
        roots = payload.get("workspace_roots")
        folder, *others = map(absolute_path, roots[:20] if isinstance(roots, list) else ())
    except ValueError:
        return None
    return Event(
        moment,
        session_id,
        folder,
        other_folders=tuple(others),
        transcript=transcript_path(payload.get("transcript_path")),
        prompt=optional_string(payload.get("prompt")) or "",
        tool=_read_tool(payload),
        ends_window=moment == Moment.BEFORE_COMPACTION,
        may_go_unheard=moment not in EVENT_NAMES or (moment == Moment.PROMPT and not _hears_prompt_hooks(payload)),
    )


def _hears_prompt_hooks(payload: dict[str, Any]) -> bool:
    version = _IDE_VERSION.match(optional_string(payload.get("cursor_version")) or "")
    return version is not None and tuple(map(int, version.groups())) >= _FIRST_TO_HEAR_PROMPT_HOOKS


def path_in(given: dict[str, Any]) -> str | None:
    return optional_string(given.get("path") or given.get("file_path"))


def _read_tool(payload: dict[str, Any]) -> ToolUse | None:
    name, given = payload.get("tool_name"), embedded_object(payload.get("tool_input"))
    if name == "Shell":
        result = embedded_object(payload.get("tool_output"))
        status = exit_status(result.get("exitCode"))
        output = "\n".join(optional_string(result.get(key)) or "" for key in ("output", "stdout", "stderr"))
        command = optional_string(given.get("command")) or ""
        failed, folder = None if status is None else status != 0, optional_string(given.get("working_directory"))
        return ToolUse(ToolKind.SHELL, command=command, output=output, failed=failed, runs_in=folder or "")
    if name in ("Read", *EDITING_TOOLS) and (path := path_in(given)):
        return ToolUse(ToolKind.READ if name == "Read" else ToolKind.EDIT, paths=(path,))
    return ToolUse(ToolKind.SEARCH) if name in ("Grep", "Glob") else None


def format_reply(moment: Moment, reply: Reply) -> bytes:
    """Never a message at a stop: that starts another turn."""
    output: dict[str, Any] = {"continue": True} if moment == Moment.PROMPT else {}
    if moment in (Moment.SESSION_START, Moment.PROMPT, Moment.AFTER_TOOL) and (text := with_warning(reply)):
        output["additional_context"] = text
    if reply.refusal:
        output = {"permission": "deny", "agent_message": reply.refusal, "user_message": reply.refusal}
    return orjson.dumps(output)
