"""What the Hermes plugin sends, and what it is answered."""

from collections.abc import Iterator
from typing import Any

import orjson

from zm.briefing.events import Event, Moment, Reply, Start, ToolKind, ToolUse
from zm.capture.entries import Action, ActionKind, Entry, Message, Origin, Result
from zm.clients.hook_json import STARTS
from zm.clients.records import (
    embedded_object,
    exit_status,
    is_our_recall,
    optional_string,
    patched_files,
    session_and_folder,
    text_blocks,
    unsent_entries,
    with_warning,
)

# Hermes feeds these back into the conversation as if the person had typed them.
_NOT_TYPED = ("[ASYNC DELEGATION", "[IMPORTANT: ")
_FILE_TOOLS = {"read_file": ToolKind.READ, "write_file": ToolKind.EDIT, "patch": ToolKind.EDIT}


def parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    where, held = session_and_folder(payload.get("session_id"), payload.get("cwd")), payload.get("held_ids")
    if where is None:
        return None
    return Event(
        moment,
        *where,
        start=STARTS.get(optional_string(payload.get("source")) or "", Start.NEW),
        prompt=_typed(payload.get("user_message")),
        tool=_tool_use(payload),
        from_subagent=payload.get("subagent") is True,
        held_ids=frozenset(map(str, held)) if isinstance(held, list) else None,
        entries=unsent_entries(payload, _entries),
    )


def format_reply(moment: Moment, reply: Reply) -> bytes:
    said = {"print": reply.for_person} if moment == Moment.END else {"context": with_warning(reply)}
    fields = {**said, "taken": reply.took_entries, "refusal": reply.refusal}
    return orjson.dumps({key: value for key, value in fields.items() if value})


def _typed(content: object) -> str:
    text = "\n\n".join(text_blocks(content)).strip()
    return "" if text.startswith(_NOT_TYPED) else text


def _tool_use(call: dict[str, Any]) -> ToolUse | None:
    name, given = optional_string(call.get("tool_name")), embedded_object(call.get("args"))
    if name == "terminal":
        result = embedded_object(call.get("result"))
        status, output = exit_status(result.get("exit_code")), optional_string(result.get("output")) or ""
        command = optional_string(given.get("command")) or ""
        failed, folder = None if status is None else status != 0, optional_string(given.get("workdir"))
        return ToolUse(ToolKind.SHELL, command=command, output=output, failed=failed, runs_in=folder or "")
    if name in _FILE_TOOLS:
        paths = [optional_string(given.get("path")), *patched_files(optional_string(given.get("patch")) or "")]
        return ToolUse(_FILE_TOOLS[name], paths=tuple(filter(None, paths)), failed=call.get("status") == "error")
    return ToolUse(ToolKind.SEARCH) if name == "search_files" else None


def _entries(happening: dict[str, Any], origin: Origin, key: str) -> Iterator[Entry]:
    if prompt := _typed(happening.get("user_message")):
        yield Message(origin, key, "user", prompt)
    elif answer := optional_string(happening.get("assistant_response")):
        yield Message(origin, key, "assistant", answer)
    elif (tool := _tool_use(happening)) and tool.kind == ToolKind.SHELL:
        yield Action(origin, key, ActionKind.COMMAND, tool.command)
        # Hermes gives a refused command a negative status.
        status = exit_status(embedded_object(happening["result"]).get("exit_code"))
        if status is not None:
            yield Result(origin, key, ActionKind.COMMAND, status != 0, tool.output, status if status >= 0 else None)
    elif tool and tool.kind == ToolKind.EDIT:
        yield Action(origin, key, ActionKind.EDIT, "\n".join(tool.paths))
        yield Result(origin, key, ActionKind.EDIT, bool(tool.failed))
    elif is_our_recall(*(name := str(happening.get("tool_name")).rpartition("__"))[::2]):
        yield Action(origin, key, ActionKind.RECALL, name[2])
        yield Result(origin, key, ActionKind.RECALL, False, str(happening["result"]))
