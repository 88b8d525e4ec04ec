"""What the rest of the program may ask of a store. Every method may raise StoreError."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from zm.store.browsing import Browsing
from zm.store.matching import Evidence, Query
from zm.store.records import (
    Batch,
    Checkout,
    ConsentSpan,
    Cursor,
    Delivery,
    Erased,
    Erasure,
    IgnoreSpan,
    Link,
    Mark,
    Memory,
    NewMemory,
    Project,
    Rewriting,
    Rule,
    Session,
    SessionKey,
    ToolCall,
    Totals,
    Turn,
    Usage,
    Vector,
    View,
    Work,
)
from zm.store.replication import Replica


class Embeddable(Protocol):
    def without_vector(self, limit: int) -> list[tuple[int, Sequence[str]]]:
        """Row numbers, newest first, each with its text and then any cues."""

    def count_without_vector(self) -> int: ...

    def set_vectors(self, vectors: Sequence[tuple[int, Vector]]) -> None: ...


class Projects(Protocol):
    def all(self) -> tuple[list[Project], list[Checkout]]:
        """Checkouts come in the order in which they were saved. A root has one for each project that stood there."""

    def save(self, project: Project, checkout: Checkout | None, *, absorbing: str | None = None) -> None:
        """Keep both. All that belongs to the project `absorbing` becomes this project's."""


class Memories(Protocol):
    @property
    def version(self) -> int:
        """Changes whenever a memory or a rule does."""

    def changing(self) -> AbstractContextManager[object]:
        """Nobody else changes a memory meanwhile. It may be nested."""

    def save(self, added: Sequence[NewMemory] = (), changed: Sequence[Memory] = (), *, sync: bool = True) -> None:
        """All or nothing. Content and cues never change. Without `sync`, other machines are not told."""

    def get(self, memory_id: str) -> Memory | None: ...

    def with_digest(self, digest: str, project_id: str) -> list[Memory]: ...

    def alike(self, digest: str, gist: str, project_ids: Sequence[str]) -> list[Memory]:
        """Those, in any state, that have either."""

    def newest(self, view: View, limit: int) -> list[Memory]: ...

    def marked(self, mark: Mark, project_ids: Sequence[str], limit: int) -> list[Memory]:
        """Newest first."""

    def count(self, view: View) -> int: ...

    def match(self, query: Query, view: View, limit: int) -> list[tuple[Memory, Evidence]]:
        """The current memories most worth ranking, in no order."""

    def touched(self, *, session: SessionKey | None = None, since: float = 0) -> list[Memory]:
        """Memories, in any state, that a session made; or all that were made or changed since a time."""

    def teams_in(self, project_id: str) -> set[str]:
        """Those that have current memories there."""

    def rules(self, view: View) -> list[Rule]: ...

    def save_rule(self, rule: Rule) -> None: ...

    def remove_rule(self, memory_id: str) -> bool: ...


class EmbeddableMemories(Memories, Embeddable, Protocol):
    pass


class History(Protocol):
    def match(self, query: Query, project_ids: Sequence[str], limit: int) -> list[tuple[Turn, Evidence]]:
        """The turns most worth ranking, in no order."""

    def count_turns(self, session: SessionKey) -> int: ...


class Conversations(History, Embeddable, Protocol):
    @property
    def version(self) -> int:
        """Changes whenever a turn or a fact does."""

    def cursor(self, path: str) -> Cursor | None: ...

    def offsets(self) -> dict[str, tuple[str, int]]:
        """Client and offset, by path."""

    def drop_cursor(self, path: str) -> None: ...

    def append(self, *batches: Batch) -> list[Turn]:
        """Store the rows and move the cursors in one transaction. Returns the turns that were new."""

    def recent_work(self, project_id: str, since: float, limit: int, branch: str | None = None) -> list[Work]:
        """Latest first."""

    def work_of(self, session: SessionKey, project_id: str) -> Work | None: ...

    def first_turns(self, work: Work, role: str, limit: int) -> list[Turn]: ...

    def last_turns(self, work: Work, role: str, limit: int) -> list[Turn]:
        """Latest first."""

    def last_facts(self, work: Work, kinds: Sequence[str], limit: int) -> list[ToolCall]:
        """Latest first."""

    def clients_of(self, session_id: str) -> list[str]: ...

    def last_captured(self) -> dict[str, float]:
        """By client."""

    def withheld_folders(self) -> set[str]: ...

    def totals(self) -> Totals: ...


class Threads(Protocol):
    def get(self, key: SessionKey) -> Session | None: ...

    def find(self, id_or_thread: str) -> Session | None: ...

    def save(self, session: Session, delivery: Delivery | None = None) -> None: ...

    def record(self, session: Session, delivery: Delivery) -> None:
        """The delivery alone."""

    def deliveries(self, key: SessionKey) -> list[Delivery]:
        """Over all of the session's windows, oldest first."""


class Sessions(Threads, Protocol):
    def latest(self, project_id: str, limit: int) -> list[Session]: ...

    def mark_receipt_shown(self, key: SessionKey) -> None: ...

    def shown_whole(self, session: Session) -> set[str]:
        """Ids of the memories that the session's present window already holds."""

    def has_had(self, key: SessionKey, kind: str) -> bool: ...

    def last_seen(self) -> dict[str, float]:
        """By client."""


class Activity(Protocol):
    """Reads captured conversations, to learn from them."""

    def prompts_after(self, number: int, limit: int) -> list[tuple[int, Turn, bool]]:
        """In the order stored: row number, turn, and whether the assistant had spoken before it."""

    def turns_of(self, session: SessionKey) -> list[Turn]: ...

    def facts_of(self, session: SessionKey, kinds: Sequence[str], after: int = 0, limit: int = -1) -> list[ToolCall]:
        """Those past a position, in order."""

    def failures(self, project_id: str, signature: str, limit: int) -> list[ToolCall]:
        """Latest first."""

    def share_of_turns_with(self, term: str, ignoring: int) -> float:
        """Leaving that many occurrences out of account."""


class Journal(Protocol):
    def note(self, key: str) -> float | None:
        """A time or a count, kept under a name."""

    def set_note(self, key: str, value: float) -> None: ...

    def add_link(self, link: Link) -> bool:
        """Returns whether it is new."""

    def links_of(self, names: Sequence[str]) -> list[Link]: ...

    def entity_links(self, project_id: str) -> list[Link]: ...


class UsageJournal(Journal, Protocol):
    def save_usage(self, verdicts: Sequence[Usage]) -> None:
        """Once used, a memory stays so for that session."""

    def usage(self, session: SessionKey) -> list[Usage]: ...

    def sessions_using(self, since: float = 0) -> dict[str, int]:
        """By memory id, among the sessions that were shown it."""


class Ledger(Protocol):
    def spans(self) -> tuple[list[ConsentSpan], list[IgnoreSpan]]:
        """Oldest first."""

    def save_consent(self, spans: Sequence[ConsentSpan]) -> None: ...

    def save_ignore(self, span: IgnoreSpan) -> None: ...

    def claims(self) -> dict[str, str]:
        """For each path that `zm capture` wrote, the project that it meant."""

    def save_claim(self, root: str, project_id: str) -> None: ...


class Erasing(Protocol):
    def memories_in(self, erasure: Erasure) -> list[Memory]:
        """Returns those that it names or covers, in any state, without their other wordings."""

    def successors(self) -> dict[str, str]:
        """Returns the id of the memory that took each superseded one's place, by the id of the latter."""

    def superseded_by(self, memory_id: str) -> list[str]:
        """Returns the ids of the memories that this one replaced, directly or through others."""

    def delete(self, erasure: Erasure, memories: Sequence[Memory]) -> Erased:
        """Deletes the rows. The erasure is then unfinished until `finish`."""

    def withdraw(self, memories: Sequence[Memory]) -> None:
        """Like `delete`, for those that the team server no longer gives to this user."""

    def has_done(self, erasure: Erasure) -> bool:
        """Whether its rows were deleted from this store."""

    def unfinished(self) -> list[Erasure]: ...

    def is_unfinished(self) -> bool: ...

    def cut_quotations(self, erasures: Sequence[Erasure], give_way: Callable[[], None]) -> int:
        """Returns the number of rows that held any."""

    def memories_quoting(self, texts: Sequence[str]) -> list[str]: ...

    def rewrite(self, rewriting: Rewriting, *, dry_run: bool = False) -> Counter[str]:
        """Returns how many rows changed, by table."""

    def wipe(self) -> None:
        """Leave no byte of what was deleted or rewritten in the store's files."""

    def finish(self, erasures: Sequence[Erasure]) -> None: ...


class MemoryStore(Protocol):
    """What the memory core and the tools need. The team server gives each of its users one."""

    @property
    def memories(self) -> Memories: ...

    @property
    def conversations(self) -> History: ...

    @property
    def sessions(self) -> Threads: ...

    @property
    def journal(self) -> Journal: ...


class Store(MemoryStore, Protocol):
    """The daemon's."""

    @property
    def projects(self) -> Projects: ...

    @property
    def memories(self) -> EmbeddableMemories: ...

    @property
    def conversations(self) -> Conversations: ...

    @property
    def sessions(self) -> Sessions: ...

    @property
    def activity(self) -> Activity: ...

    @property
    def journal(self) -> UsageJournal: ...

    @property
    def browsing(self) -> Browsing: ...

    @property
    def replica(self) -> Replica: ...

    @property
    def ledger(self) -> Ledger: ...

    @property
    def erasing(self) -> Erasing: ...

    @property
    def created_at(self) -> float:
        """Tells this store, and its copies, from any other."""

    def copy_to(self, file: Path) -> None:
        """A copy that has been checked."""

    def write_failure(self, *, retry: bool = False) -> str | None:
        """Why the last write failed, unless one has succeeded since."""

    def verify(self) -> None:
        """Look for damage, once. A store found damaged refuses everything from then on."""

    def is_in_place(self) -> bool:
        """False once it has been deleted or replaced from outside, after which a save would be lost."""

    def close(self) -> None: ...
