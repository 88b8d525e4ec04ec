"""What a client's transcript reader hands to the core. Text in it is raw: not yet consented to, nor redacted."""

from collections.abc import Callable, Iterator, Sequence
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
    remote: str | None = None  # As the transcript names it, which places a session whose folder is gone.
    roughly_at: float | None = None  # Dates a backfilled row that has no `at`. It is too coarse to judge consent by.


class ActionKind(StrEnum):
    EDIT = "edit"  # subject: paths, one a line
    COMMAND = "command"  # subject: the command line
    RECALL = "recall"  # subject: our tool's name
    PLAN = "plan"  # subject: a plan's title. It has no result while it is pending, and fails if the person rejects it
    REWIND = "rewind"  # subject: the time, in ISO 8601, from which the conversation was taken back
    STOP = "stop"  # subject: a `Stop`, and then, after a colon and a space, any words that the client gave for it
    SCRIPTED = "scripted"  # A program gave the prompt that has the same key but for the suffix, and no person
    SLASH_COMMAND = "slash-command"  # subject: the name of one that set the agent to work with no further words
    TODO_LIST = "todo-list"  # subject: every open to-do, one a line
    TODO_ADDED = "todo-added"  # subject: the to-do; its result's output: its id
    TODO_DONE = "todo-done"  # subject: its id


class Stop(StrEnum):
    """Why an agent stopped before it was done."""

    LIMIT = "limit"
    ERROR = "error"
    INTERRUPTED = "interrupted"


class Message(NamedTuple):
    origin: Origin
    key: str
    role: str  # user, assistant, plan (its whole text) or summary (of a compaction)
    text: str  # Empty for a record that an earlier version wrongly stored.
    # Where the key hashes redacted text: the key that it had if older rules left that text whole. It is never stored.
    former_key: str | None = None


class Action(NamedTuple):
    origin: Origin
    key: str
    kind: ActionKind
    subject: str
    former_key: str | None = None


class Result(NamedTuple):
    """How the action with the same key ended."""

    origin: Origin
    key: str
    kind: ActionKind
    failed: bool
    output: str = ""
    exit_code: int | None = None
    kept: tuple[str, str | None] | None = None  # The excerpt and the error's signature, if they have been made already.


Entry = Message | Action | Result


class TranscriptReader(Protocol):
    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        """Returns None for a record of an unknown type, and may raise for one of an unexpected shape."""


class Reading(NamedTuple):
    """What a reader has to go by, beside the records."""

    state: dict[str, Any]  # It may change this. It is stored, so it must hold no text of the conversation.
    records_from: Callable[[int], Iterator[tuple[int, Record]]]  # The file again, from an offset.
    origin: Origin | None  # For bare records.
    scratch: dict[str, Any]  # As `state`, but only in RAM, and so it may be empty again at any read.
    path: str

    def record_at(self, offset: int) -> Record:
        return next((record for _, record in self.records_from(offset)), {})


@dataclass(frozen=True)
class BareRecords:
    """Describes a file whose records have no session, folder or time. Its name gives the session, hooks the folder."""

    session_of: Callable[[str], str | None]  # From its path. None for a file that is no conversation.
    patterns: Sequence[str]  # Globs that find a session's file in a transcript folder, with {} for its id.
    is_provisional: Callable[[Record], bool]  # The client may yet take this last record back.
    folder_of: Callable[[str], str | None] = lambda _path: None  # From its path, where no hook has said.


@dataclass(frozen=True)
class TranscriptFormat:
    client: str
    folders: Callable[[Path], Sequence[Path]]  # Given the client's home folder.
    recognises: Callable[[Record], bool]
    reader: Callable[[Reading], TranscriptReader]
    is_bulk: Callable[[bytes], bool] | None = None  # Whether a line surely holds nothing, and so need not be parsed.
    bare: BareRecords | None = None
    is_cut_to_rewind: bool = False  # The client takes turns back by shortening the file.
    typed: Callable[[str], str] | None = None  # Finds the person's own words in a prompt that is stored already.
    is_mirror: bool = False  # The daemon writes it, from what the client's plugin sends.
