"""Tool calls as the model made them. Older rollouts have nothing else, and plans are logged in no other way."""

import re
from typing import Any

from zm.base.formats import fastjson
from zm.capture.entries import ActionKind, Origin, Result
from zm.clients.records import embedded_object, exit_status, string, text_blocks
from zm.clients.toolset import Toolset

# Hooks are given the name Bash for each of the shell tools.
TOOLS = Toolset(
    shell=("Bash", "exec_command", "shell", "shell_command", "local_shell", "container.exec"),
    edit=("apply_patch",),
    todos=("update_plan", "step"),
)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,4})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d{1,10})$", re.MULTILINE)


def command_line(command: Any) -> str:
    if isinstance(command, str):
        return command
    return string(command[2]) if len(command) == 3 and command[1] in ("-c", "-lc") else " ".join(command)


def action_of(call: dict[str, Any]) -> tuple[ActionKind, str] | None:
    if call["type"] == "local_shell_call":
        call = {"name": "local_shell", "arguments": call["action"]}
    tool, given = call["name"], call.get("input") or embedded_object(call.get("arguments"))
    if tool in TOOLS.shell:  # A list is the words of one command here.
        try:
            given = {"command": command_line(given.get("cmd") or given["command"])}
        except (AttributeError, LookupError, TypeError, ValueError):
            return None
    return TOOLS.subject(tool, given) or TOOLS.subject(f"{call.get('namespace') or ''}__{tool}", given)


def polled_process(call: dict[str, Any]) -> str | None:
    """Returns the running command for whose output this call waits."""
    is_poll = call.get("name") == "write_stdin"
    return f"process {embedded_object(call.get('arguments')).get('session_id')}" if is_poll else None


def running_process(content: object) -> str | None:
    found = _RUNNING.search("\n".join(text_blocks(content)).partition("Output:\n")[0])
    return f"process {found[1]}" if found else None


def result_of(origin: Origin, key: str, kind: ActionKind, content: object) -> Result | None:
    """Returns None while a command is still running."""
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
