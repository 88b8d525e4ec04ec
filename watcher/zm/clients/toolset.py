"""A client's tools by their names, and what their calls mean to the core."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from zm.briefing.events import ToolKind, ToolUse
from zm.capture.entries import Action, ActionKind, Entry, Origin, Result
from zm.clients.records import embedded_object, open_items, optional_string, patched_files

_OUR_RECALL = re.compile(r"zero.memory[-_]+(recall|build_context)\Z")
_MOST_OPEN_CALLS = 64
_PATH_KEYS = ("path", "file_path", "filePath")
_PATH_LISTS = ("files", "replacements")
_PATCH_KEYS = ("patchText", "patch", "input")
_FOLDER_KEYS = ("workdir", "dir_path", "cwd")


class Outcome(NamedTuple):
    output: str = ""
    failed: bool | None = None
    status: int | None = None

    def result(self, origin: Origin, key: str, kind: ActionKind) -> list[Entry]:
        if self.failed is None and kind == ActionKind.COMMAND:  # It may still be running.
            return []
        status = self.status if kind == ActionKind.COMMAND else None
        return [Result(origin, key, kind, bool(self.failed), self.output, status)]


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

    def action(self, origin: Origin, key: str, name: object, arguments: object) -> Action | None:
        tool = self.use(name, arguments)
        if tool and tool.command:
            return Action(origin, key, ActionKind.COMMAND, tool.command)
        if tool and tool.kind == ToolKind.EDIT and tool.paths:
            return Action(origin, key, ActionKind.EDIT, "\n".join(tool.paths))
        if self.todos and name == self.todos[0]:
            items = embedded_object(arguments)["todos"]
            return Action(origin, key, ActionKind.TODO_LIST, open_items(items, self.todos[1]))
        recall = _OUR_RECALL.search(str(name))
        return Action(origin, key, ActionKind.RECALL, recall[1]) if recall else None

    def entries(self, origin: Origin, key: str, name: object, arguments: object, outcome: Outcome) -> list[Entry]:
        """Of a call that has ended."""
        action = self.action(origin, key, name, arguments)
        return [action, *outcome.result(origin, key, action.kind)] if action else []


class OpenCalls:
    """Actions that await their results, in a reader's state. Some models give every call the same id."""

    def __init__(self, state: dict[str, Any]) -> None:
        self._actions: dict[str, list[str]] = state.setdefault("open_calls", {})

    def add(self, call_id: str, action: Action) -> None:
        self._actions[call_id] = [action.key, action.kind.value]
        if len(self._actions) > _MOST_OPEN_CALLS:
            del self._actions[next(iter(self._actions))]

    def close(self, call_id: str, origin: Origin, outcome: Outcome) -> list[Entry]:
        action = self._actions.pop(call_id, None)
        return outcome.result(origin, action[0], ActionKind(action[1])) if action else []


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
        yield from patched_files(optional_string(given.get(key)) or "")
