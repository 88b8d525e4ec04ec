"""A client's tools by their names, and what their calls mean to the core."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from zm.capture import details
from zm.capture.entries import Action, ActionKind, Entry, Message, Origin, Result
from zm.clients.records import embedded_object, optional_string
from zm.sessions.events import ToolKind, ToolUse

_OUR_RECALL = re.compile(r"zero.memory.{0,40}[-_](recall|build_context)\Z")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_APPLIES_A_PATCH = re.compile(r"\s*(?:cd ([^&;\n]+?)\s*(?:&&|;|\n)\s*)?(?:cat <<.{1,20}\|\s*)?apply_?patch\b")
_PATH_KEYS = ("path", "file_path", "filePath", "notebook_path", "target_notebook")
_PATH_LISTS = ("files", "replacements")
_PATCH_KEYS = ("patchText", "patch", "input", "command")
_FOLDER_KEYS = ("workdir", "working_directory", "dir_path", "cwd")


class Outcome(NamedTuple):
    output: str = ""
    failed: bool | None = None
    status: int | None = None

    def result(self, origin: Origin, key: str, kind: ActionKind) -> list[Entry]:
        if self.failed is None and kind == ActionKind.COMMAND:  # It may still be running.
            return []
        status = self.status if kind == ActionKind.COMMAND else None
        return [Result(origin, key, kind, bool(self.failed), self.output, status)]


class Happening(NamedTuple):
    """What a hook or a plugin reports for the mirror: a prompt, an answer, or a tool call that has ended."""

    prompt: str | None = None
    answer: str | None = None
    tool: object = None
    arguments: object = None
    outcome: Outcome = Outcome()
    rewound_to: float | None = None  # The time of the first prompt that was taken back.
    failure: str | None = None  # Why the model did not answer.


@dataclass(frozen=True)
class Toolset:
    shell: tuple[str, ...]
    edit: tuple[str, ...]
    read: tuple[str, ...] = ()
    search: tuple[str, ...] = ()
    todos: tuple[str, str] | None = None  # The tool, and the key of an item's text.
    exit_line: str | None = None  # A pattern for what follows a command's own output, with the status as its group.

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.shell, *self.edit, *self.read, *self.search)

    def outcome(self, text: str, failed: bool | None = None, status: int | None = None) -> Outcome:
        lines = list(re.finditer(self.exit_line, text)) if self.exit_line and failed is not False else []
        if lines:
            text, status = text[: lines[-1].start()], int(lines[-1][1])
        elif failed is False and status is None:
            status = 0
        return Outcome(text, failed if status is None else status != 0, status)

    def use(self, name: object, arguments: object, outcome: Outcome | None = None) -> ToolUse | None:
        given, (output, failed, _) = embedded_object(arguments), outcome or Outcome()
        if name in self.shell:
            folder = next(filter(None, (optional_string(given.get(key)) for key in _FOLDER_KEYS)), "")
            return ToolUse(ToolKind.SHELL, command=_command(given), output=output, failed=failed, runs_in=folder)
        if name in self.edit or name in self.read:
            # A patch may be the whole argument.
            paths = tuple(_paths(given or {"patch": arguments}))
            return ToolUse(ToolKind.EDIT if name in self.edit else ToolKind.READ, paths, failed=failed)
        return ToolUse(ToolKind.SEARCH) if name in self.search else None

    def subject(self, name: object, arguments: object) -> tuple[ActionKind, str] | None:
        """Returns what a call does, and to what. A call that is not worth recording, or is malformed, gives None."""
        if (name in self.shell or name in self.edit) and (tool := self.use(name, arguments)):
            if tool.command:
                return command_or_patch(tool.command)
            return (ActionKind.EDIT, "\n".join(tool.paths)) if tool.paths else None
        if self.todos and name == self.todos[0]:
            given = embedded_object(arguments)
            try:
                return ActionKind.TODO_LIST, _open_items(given.get("todos", given.get("plan")), self.todos[1])
            except (AttributeError, LookupError, TypeError):
                return None
        return (ActionKind.RECALL, recall) if (recall := our_reading_tool(name)) else None

    def action(self, origin: Origin, key: str, name: object, arguments: object) -> Action | None:
        return Action(origin, key, *subject) if (subject := self.subject(name, arguments)) else None

    def entries(self, origin: Origin, key: str, happening: Happening) -> list[Entry]:
        if happening.rewound_to:
            return details.rewind(origin, key, happening.rewound_to)
        if happening.failure:
            return [details.failure(origin, key, happening.failure)]
        if happening.prompt:
            return [Message(origin, key, "user", happening.prompt)]
        if happening.answer:
            return [Message(origin, key, "assistant", happening.answer)]
        action = self.action(origin, key, happening.tool, happening.arguments)
        return [action, *happening.outcome.result(origin, key, action.kind)] if action else []


def command_or_patch(command: str) -> tuple[ActionKind, str]:
    """Some models apply their patches through the shell."""
    applied = _APPLIES_A_PATCH.match(command) if "*** Begin Patch" in command else None
    if applied and (files := _PATCHED_FILE.findall(command)):
        folder = (applied[1] or "").strip("'\"")
        return ActionKind.EDIT, "\n".join(os.path.join(folder, file.strip()) for file in files)
    return ActionKind.COMMAND, command


def our_reading_tool(name: object) -> str | None:
    """Takes a tool's name with its server's name before it, however the client joins them."""
    found = _OUR_RECALL.search(str(name))
    return found[1] if found else None


def _open_items(items: Any, text_key: str) -> str:
    """Returns the unfinished entries of a to-do list, one a line."""
    return "\n".join(
        " ".join(item[text_key].split()) for item in items if item.get("status") not in ("completed", "cancelled")
    )


def _command(given: dict[str, Any]) -> str:
    commands = given.get("commands") or given.get("command") or given.get("command_line")
    if not isinstance(commands, list):
        return optional_string(commands) or ""
    lines = [each for each in commands if isinstance(each, str)]
    # Each has a shell of its own.
    return lines[0] if len(lines) == 1 else "\n".join(f"({line}\n)" for line in lines)


def _paths(given: dict[str, Any]) -> Iterator[str]:
    listed = [item for key in _PATH_LISTS if isinstance(given.get(key), list) for item in given[key]]
    for holder in (given, *listed):
        if isinstance(holder, dict):
            yield from filter(None, (optional_string(holder.get(key)) for key in _PATH_KEYS))
    for key in _PATCH_KEYS:
        yield from _PATCHED_FILE.findall(optional_string(given.get(key)) or "")
