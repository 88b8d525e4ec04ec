"""What a client's transcript reader hands to the core. Text in it is raw: not yet consented to, nor redacted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Protocol

Record = dict[str, Any]


class Origin(NamedTuple):
    session_id: str
    folder: str
    at: float | None
    branch: str | None = None
    session_folder: str | None = None  # Where the session began.


class ActionKind(StrEnum):
    EDIT = "edit"  # subject: paths, one a line
    COMMAND = "command"  # subject: the command line
    RECALL = "recall"  # subject: our tool's name
    PLAN = "plan"  # subject: the title of a plan that the person approved
    SLASH_COMMAND = "slash-command"  # subject: the name of one that set the agent to work with no further words
    TODO_LIST = "todo-list"  # subject: every open to-do, one a line
    TODO_ADDED = "todo-added"  # subject: the to-do; its result's output: its id
    TODO_DONE = "todo-done"  # subject: its id


class Message(NamedTuple):
    origin: Origin
    key: str
    role: str
    text: str


class Action(NamedTuple):
    origin: Origin
    key: str
    kind: ActionKind
    subject: str


class Result(NamedTuple):
    """How the action with the same key ended."""

    origin: Origin
    key: str
    kind: ActionKind
    failed: bool
    output: str = ""
    exit_code: int | None = None


Entry = Message | Action | Result


class TranscriptReader(Protocol):
    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        """None for a record of an unknown type. One of an unexpected shape may raise; both are counted."""


@dataclass(frozen=True)
class TranscriptFormat:
    client: str
    folders: Callable[[Path], Sequence[Path]]  # Given the client's home folder.
    recognises: Callable[[Record], bool]
    # Given a state that it may change, which is stored and so must hold no text of the conversation; and a way to
    # read the record at an earlier offset again.
    reader: Callable[[dict[str, Any], Callable[[int], Record]], TranscriptReader]
