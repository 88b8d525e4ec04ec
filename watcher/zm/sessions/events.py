"""The terms in which clients and the core talk. The core never asks which client it serves, only what that can do."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from zm.capture.entries import Entry


class Moment(StrEnum):
    """The values are part of installed hook commands, and never change."""

    SESSION_START = "session-start"
    PROMPT = "prompt"
    BEFORE_TOOL = "before-tool"
    AFTER_TOOL = "after-tool"
    TOOL_FAILED = "tool-failed"
    SUBAGENT_START = "subagent-start"
    BEFORE_COMPACTION = "before-compaction"
    AFTER_COMPACTION = "after-compaction"
    STOP = "stop"
    END = "end"


class Start(StrEnum):
    NEW = "new"
    RESUMED = "resumed"
    COMPACTED = "compacted"
    CLEARED = "cleared"


class ToolKind(StrEnum):
    READ = "read"
    EDIT = "edit"
    SEARCH = "search"
    SHELL = "shell"


@dataclass(frozen=True, slots=True)
class ToolUse:
    kind: ToolKind
    paths: tuple[str, ...] = ()
    command: str = ""
    output: str = ""
    failed: bool | None = None  # None where the client does not say.
    runs_in: str = ""  # A command's folder, if the call names one.


@dataclass(frozen=True, slots=True)
class Event:
    moment: Moment
    session_id: str
    folder: str
    transcript: str | None = None
    start: Start = Start.NEW
    prompt: str = ""
    tool: ToolUse | None = None
    from_subagent: bool = False
    subagent_id: str = ""
    other_folders: tuple[str, ...] = ()  # Of a workspace with several.
    ends_window: bool = False  # A compaction follows, and no event will say so afterwards.
    compacted_at: float | None = None  # Where only the transcript tells of a compaction.
    may_go_unheard: bool = False  # The client might drop the reply.
    held_ids: frozenset[str] | None = None  # The memories still in the model's context, where the client can tell.
    entries: tuple[Entry, ...] = ()  # For the mirror.


@dataclass(frozen=True, slots=True)
class Reply:
    for_model: str = ""
    for_person: str = ""  # At a moment when the client shows the person nothing, only ever a warning.
    took_entries: bool = False
    refusal: str = ""  # Before a tool: the call is not to be made, and the model is told this.

    @property
    def for_model_with_warning(self) -> str:
        """Joins both texts, for a hook that can speak only to the model."""
        warning = self.for_person and f"[zero-memory] Tell the user this once: {self.for_person}"
        return "\n".join(filter(None, [self.for_model, warning]))


@dataclass(frozen=True, slots=True)
class Capabilities:
    """What a client leaves out, it cannot do."""

    context_limit: int  # What a hook may give the model before the client cuts it.
    measure: Callable[[str], int]  # In the unit of that limit.
    instructions_are_capped: bool = False
    summariser_hears_hooks: bool = False
    transcript_tracks_branch: bool = False
    may_deny_tools: bool = False  # A hook can refuse a call, and a hook that fails refuses none.
    shows_receipt_at: tuple[Moment, ...] = ()
    blocks_tools: bool = False  # A hook can refuse a call, if only at a risk that is worth taking for the guard.
    briefed_at: Moment | None = Moment.SESSION_START  # None if nothing that a hook says reaches the model.


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    title: str
    can: Capabilities
