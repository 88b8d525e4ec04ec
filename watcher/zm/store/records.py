"""The rows that a store keeps and returns. All text in them is already redacted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vector: TypeAlias = "NDArray[np.float32]"

Mark = Literal["pinned", "with-paths", "with-commands", "disputed", "candidate"]

Origin = Literal["saved", "learned", "imported"]

EVERYWHERE = ""  # The project id of memories that hold in every project.
FROM_TURN = "turn "  # Begins the source of a memory that was learned from a turn. The turn's key follows.
# In the key of a row that adds to its record's own, and at the end of two kinds of them.
DETAIL_KEY, ANSWER_KEY, SCRIPTED_KEY = "#", "#answer", "#scripted"
TAKEN_BACK = "taken back "  # Begins a note about a memory whose turn was rewound. The memory's id follows.
REVERSED = "reversed "  # Likewise for one of the user's team memories that was retired on the server.
# Notes that hold the version of the redaction rules which the store, and all the other files, were last scrubbed with.
SCRUBBED, COPIES_SCRUBBED = "scrubbed with rules", "scrubbed copies with rules"


class SessionKey(NamedTuple):
    client: str
    session_id: str


@dataclass(frozen=True, slots=True)
class Project:
    id: str
    name: str
    remote: str | None


@dataclass(frozen=True, slots=True)
class Checkout:
    """A folder where a project was seen. Its marks recognise it again after a move."""

    root: str
    project_id: str
    marks: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Memory:
    id: str
    content: str
    kind: str
    scope: str
    project_id: str
    client: str
    session_id: str | None
    created_at: float
    paths: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()  # Situations in which it matters, in other words than its own.
    source: str | None = None  # The turn or file that it was taken from.
    # For each path that existed when it was saved: enough of that file to tell a rewrite and to find it when renamed.
    sketches: dict[str, list[int]] = field(default_factory=dict)
    pinned: bool = False
    uses: int = 0  # Sessions in which it was shown and then used.
    state: str = "current"  # or forgotten, superseded, closed, candidate, rejected
    state_changed_at: float | None = None
    state_reason: str | None = None
    superseded_by: str | None = None
    dispute_id: str | None = None
    dispute_reason: str | None = None
    dispute_with: str | None = None
    gist: str = ""  # A digest of its point, whatever its case and the headings that an import put before it.
    team: str | None = None  # On a team server, in the team scope.
    author: str | None = None  # None if it is the user's own.
    before: tuple[str, ...] = ()  # Commands, such as `git push`. It is shown when the agent runs one.
    until: float | None = None  # When it ends by itself.
    branch: str | None = None  # The one that it was saved on, unless that is the one that work lands on.
    branch_state: str | None = None  # open, landed or deleted
    branch_commit: str | None = None  # That branch's work, as this machine last saw it.
    # Set where it is seen from another branch: to the text that it has replaced, which still holds there, if any.
    elsewhere: str | None = field(default=None, metadata={"stored": False})
    said_in: int = field(default=0, compare=False, metadata={"stored": False})  # Sessions, where it is known.
    stale: bool = field(default=False, metadata={"stored": False})  # It depends on the checkout that asks.
    # The project in which a new memory is being saved, whatever its scope. The outbox keeps it for personal ones.
    saved_in: str | None = field(default=None, compare=False, metadata={"stored": False})


def turn_that_taught(memory: Memory) -> str | None:
    """Returns the key of the turn that the memory, or its first wording, was learned from."""
    return memory.source.removeprefix(FROM_TURN) if memory.source and memory.source.startswith(FROM_TURN) else None


def unlanded_branch(memory: Memory) -> str | None:
    return memory.branch if memory.branch_state in ("open", "deleted") else None


def origin_of(memory: Memory) -> Origin:
    """A file in the repository is a source too, but somebody chose to share it."""
    if memory.source is None or memory.scope == "team":
        return "saved"
    return "learned" if turn_that_taught(memory) else "imported"


@dataclass(frozen=True, slots=True)
class Saying:
    """Where in a turn the person said a lesson."""

    memory_id: str
    turn_key: str
    session_id: str
    at: float
    start: int
    end: int


class NewMemory(NamedTuple):
    memory: Memory
    digest: str
    vector: "Vector | None"  # For a long memory it has further rows, one for each passage.


@dataclass(frozen=True, slots=True)
class Rule:
    """A memory promoted to a standing rule. It is in force while the memory is current."""

    memory_id: str
    project_id: str
    text: str
    pinned: bool
    created_at: float
    applies_when: str | None = None
    memory: Memory | None = field(default=None, metadata={"stored": False})  # As read with it.


@dataclass(frozen=True, slots=True)
class Link:
    """Joins two memories by id, or two of a project's entities, by name."""

    source: str
    target: str
    type: str
    project_id: str = EVERYWHERE


@dataclass(frozen=True, slots=True)
class Usage:
    """Whether a session's agent used a memory. Those that it was not shown give the chance rate."""

    client: str
    session_id: str
    memory_id: str
    shown: bool
    used: bool
    at: float


@dataclass(frozen=True, slots=True)
class View:
    """Which memories a read covers. None means any."""

    project_ids: tuple[str, ...] | None
    kinds: tuple[str, ...] | None = None
    scopes: tuple[str, ...] | None = None
    origin: Origin | None = None  # Only a machine's store narrows by it, and only in `newest`.


@dataclass(slots=True)
class Turn:
    key: str  # From the source record, so that reading it again adds nothing.
    client: str
    session_id: str
    project_id: str
    position: int  # Grows along a session, even where its clock steps back.
    at: float
    role: str
    text: str


@dataclass(slots=True)
class ToolCall:
    """What a tool call did, in brief."""

    key: str
    client: str
    session_id: str
    project_id: str
    position: int
    at: float
    kind: str
    subject: str
    detail: str = ""
    failed: bool | None = None  # None until the result has been read.
    exit_code: int | None = None
    signature: str | None = None  # Of its error, the same whenever that error recurs.
    folder: str = ""  # Where a command began, from the top of the checkout.


@dataclass(frozen=True, slots=True)
class ToolCallResult:
    key: str
    session_id: str
    failed: bool
    exit_code: int | None
    detail: str
    signature: str | None


@dataclass(slots=True)
class Work:
    """One session's captured activity in one project."""

    client: str
    session_id: str
    project_id: str
    branch: str | None
    last_at: float


@dataclass(slots=True)
class Cursor:
    """How far a transcript has been read. It holds no conversation text."""

    path: str
    client: str
    offset: int = 0
    fingerprint: str = ""
    position: int = 0
    read_at: float = 0.0  # When the end was last reached: whatever follows is younger.
    skipped_lines: int = 0
    withheld_folders: list[str] = field(default_factory=list)  # Where records lacked consent, for a later backfill.
    reader_state: dict[str, Any] = field(default_factory=dict)
    entries: int = 0  # How many have been read.
    # How many had been read at the last that had no time and no consent. After a rewrite, nothing else tells them.
    withheld_up_to: int = 0
    # Runs of entries that were left out: the first and last entry's number, and between which times they were written.
    withheld_stretches: list[list[float]] = field(default_factory=list)
    has_gaps: bool = False  # Something before the offset was left out, which a compaction's summary would repeat.
    is_outdated: bool = False  # What lies before the offset was read by a version that kept less of it.


class StoredRow(NamedTuple):
    kind: str  # Of a tool call, or the role of a turn.
    failed: bool | None


@dataclass(slots=True)
class Batch:
    """Everything read from one stretch of a transcript."""

    cursor: Cursor | None
    turns: list[Turn] = field(default_factory=list)
    facts: list[ToolCall] = field(default_factory=list)
    results: list[ToolCallResult] = field(default_factory=list)
    work: list[Work] = field(default_factory=list)
    # By key, the key that a row had if older redaction rules left its text whole. These are looked up, never stored.
    former_keys: dict[str, str] = field(default_factory=dict)
    barred_keys: list[str] = field(default_factory=list)  # No row is ever stored under them, from any transcript.
    # Where a client takes turns back by cutting its file: the session, and the keys of the rows that are still in it.
    survivors: tuple[SessionKey, list[str]] | None = None
    is_correction: bool = False  # Its tool calls take the place of those that are stored under the same keys.
    dropped_keys: list[str] = field(default_factory=list)  # Of stored turns that nobody said.


@dataclass(slots=True)
class Session:
    """What hooks have reported about a session: ids, times and counts."""

    client: str
    session_id: str
    project_id: str
    folder: str
    thread: str
    started_at: float
    seen_at: float
    branch: str | None = None
    ended: bool = False
    window: int = 0  # Counts context windows.
    compacted: bool = False  # This window follows a compaction.
    window_is_new: bool = False  # Nothing has happened in it yet, so a second announcement is of the same window.
    briefed_at: float | None = None  # When this window got its session briefing.
    saves_reported: int = 0
    receipt_shown: bool = False
    noted: list[str] = field(default_factory=list)  # Names of what has happened, or been said once already.
    other_folders: list[str] = field(default_factory=list)  # The further folders of its workspace.

    @property
    def key(self) -> SessionKey:
        return SessionKey(self.client, self.session_id)


@dataclass(frozen=True, slots=True)
class Delivery:
    """Text that a hook or a tool gave the model."""

    kind: str
    at: float
    tokens: int
    whole_ids: tuple[str, ...] = ()
    clipped_ids: tuple[str, ...] = ()
    follows_compaction: bool = False  # Its window does.
    reasons: dict[str, str] = field(default_factory=dict)  # Why a memory was chosen, by id.
    text: str | None = None  # Only with capture on.


@dataclass(slots=True)
class ConsentSpan:
    """A time during which one version of the consent file is known to have been in force."""

    since: float
    until: float
    version: str
    policy: dict[str, Any]
    clock_offset: float = 0.0  # How far the ledger's time was ahead of a clock that had been set back.


@dataclass(slots=True)
class IgnoreSpan:
    """A time during which a folder held the ignore marker."""

    folder: str
    since: float
    until: float | None


class Totals(NamedTuple):
    turns: int
    sessions: int
    skipped_lines: int


class Erasure(NamedTuple):
    """One memory, a session, a project or its old sessions, or what a server has taken back. It holds no text."""

    field: Literal["id", "session_id", "project_id", "withdrawal", "old_sessions"]
    value: str
    at: float
    # What goes besides. A store adds what it finds, so that the erasure reaches as far in every copy.
    turn_keys: Sequence[str] = ()
    memory_ids: Sequence[str] = ()
    session_ids: Sequence[str] = ()
    fingerprints: Sequence[str] = ()  # Of the texts whose quotations are cut out.
    token: str = ""  # Tells it from any other erasure, whatever the clock did. Those of version 0.2.1 have none.


class Erased(NamedTuple):
    memories: int
    turns: int


class Wording(NamedTuple):
    """What follows from a memory's new text."""

    digest: str
    gist: str
    id: str  # For a memory that a server holds under its present id.


class Rewriting(NamedTuple):
    """A change to every stored text."""

    text: Callable[[str], str]
    mark: str  # What `text` leaves where it takes something out.
    give_way: Callable[[], None]  # Is called between rows.
    wording: Callable[[Memory], Wording] | None = None  # Without it, the memories' own words stay as they are.
