"""Memories that wait for a command, such as `git push`."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from zm.base.files import write_atomically
from zm.base.shell.naming import steps_that_run, telltale_words
from zm.base.shell.steps import Step
from zm.projects.places import Place, locate
from zm.sessions.events import ToolUse
from zm.store.local.memories import SqliteMemories
from zm.store.records import EVERYWHERE, Memory

AWAITED_FILE = "awaited-commands"
_MOST_PER_COMMAND = 8


def waiting_for(tool: ToolUse, memories: Iterable[Memory], place: Place) -> list[Memory]:
    """Always returns the same few for one command, so that a call is held back once however many memories name it."""
    found: dict[str, list[Step]] = {}

    def waits(memory: Memory, name: str) -> bool:
        if name not in found:
            found[name] = steps_that_run(name, tool.command)
        return any(memory.project_id == EVERYWHERE or _is_here(step, tool, place) for step in found[name])

    waiting = [memory for memory in memories if any(waits(memory, name) for name in memory.before)]
    return sorted(waiting, key=lambda memory: (not memory.pinned, bool(memory.author)))[:_MOST_PER_COMMAND]


def _is_here(step: Step, tool: ToolUse, place: Place) -> bool:
    """Agents try things out in scratch repositories, and a project's memories are not about those."""
    moved_to = os.path.join(step.folder, step.git_folder) if step.program == "git" else None
    if moved_to is None or not (moved_to or tool.runs_in) or "$" in moved_to:
        return True
    folder = os.path.join(place.folder, tool.runs_in, moved_to)
    if not os.path.isdir(folder):  # The command has yet to make it, or the client reports the folder after the `cd`.
        return not os.path.isabs(moved_to)
    return locate(folder, place.root).common_git_dir == place.common_git_dir


class AwaitedCommands:
    """Keeps the file by which a hook tells, without asking the daemon, that no memory waits for a command."""

    def __init__(self, state: Path, stored: SqliteMemories) -> None:
        self._file = state / AWAITED_FILE
        self._stored = stored
        self._lock = threading.Lock()
        self._version: int | None = None

    def refresh(self) -> None:
        """Costs nothing unless a memory has changed. A write that fails is tried again at the next call."""
        with self._lock, suppress(OSError):
            if (version := self._stored.version) == self._version:
                return
            lines = {" ".join(words) for name in self._stored.awaited_commands() for words in telltale_words(name)}
            content = "".join(f"{line}\n" for line in sorted(lines)).encode()
            if not content:
                self._file.unlink(missing_ok=True)
            elif not self._file.exists() or self._file.read_bytes() != content:
                write_atomically(self._file, content, durable=False)
            self._version = version
