"""Tool calls as the model made them. Older rollouts have nothing else, and plans are logged in no other way."""

import re
from typing import Any

from zm.base.formats import fastjson
from zm.capture.entries import ActionKind, Origin, Result
from zm.clients.records import exit_status, string, text_blocks
from zm.clients.toolset import open_items, our_reading_tool, patched_files

_SHELL_TOOLS = ("exec_command", "shell", "shell_command")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,4})$", re.MULTILINE)


def command_line(command: Any) -> str:
    if isinstance(command, str):
        return command
    return string(command[2]) if len(command) == 3 and command[1] in ("-c", "-lc") else " ".join(command)


def action_of(call: dict[str, Any]) -> tuple[ActionKind, str] | None:
    """None for a call that is not worth a fact, or that the model got wrong."""
    tool = call["name"]
    try:
        if tool == "apply_patch":
            return ActionKind.EDIT, "\n".join(patched_files(call.get("input") or _arguments(call)["input"]))
        if tool in _SHELL_TOOLS:
            given = _arguments(call)
            return ActionKind.COMMAND, command_line(given.get("cmd") or given["command"])
        if tool == "update_plan":
            return ActionKind.TODO_LIST, open_items(_arguments(call)["plan"], "step")
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    name = our_reading_tool(f"{call.get('namespace') or ''}__{tool}")
    return (ActionKind.RECALL, name) if name else None


def result_of(origin: Origin, key: str, kind: ActionKind, content: object) -> Result | None:
    """None while a command is still running."""
    output = "\n".join(text_blocks(content))
    if kind == ActionKind.RECALL:
        return Result(origin, key, kind, False, output)
    if kind == ActionKind.TODO_LIST:
        return Result(origin, key, kind, not output.startswith("Plan updated"))
    if output.startswith('{"output":'):
        wrapped = fastjson.load(output.encode())
        exit_code, output = int(wrapped["metadata"]["exit_code"]), "\n".join(text_blocks(wrapped["output"]))
    else:
        header, _, output = output.partition("Output:\n")
        stated = _EXIT_CODE.search(header)
        if stated is None:
            return (
                Result(origin, key, kind, "failed" in header or "rejected" in header)
                if kind == ActionKind.EDIT
                else None
            )
        exit_code = int(stated[1])
    return Result(origin, key, kind, exit_code != 0, output, exit_status(exit_code))


def _arguments(call: dict[str, Any]) -> Any:
    return fastjson.load(call["arguments"].encode())
