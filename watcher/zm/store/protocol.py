"""What the rest of the program may ask of a store. Every method may raise StoreError."""

from collections.abc import Sequence
from typing import Protocol

from zm.store.matching import Evidence, Query
from zm.store.records import (
    Batch,
    Checkout,
    ConsentSpan,
    Cursor,
    Delivery,
    Fact,
    IgnoreSpan,
    Memory,
    Project,
    Rule,
    Session,
    SessionKey,
    Totals,
    Turn,
    Vector,
    View,
    Work,
)


class Embeddable(Protocol):
    def without_vector(self, limit: int) -> list[tuple[int, Sequence[str]]]:
        """Row numbers, newest first, each with its text and then any cues."""

    def count_without_vector(self) -> int: ...

    def set_vectors(self, vectors: Sequence[tuple[int, Vector]]) -> None: ...


class Projects(Protocol):
    def all(self) -> tuple[list[Project], list[Checkout]]:
        """Checkouts come in the order in which they were saved. A root has one for each project that stood there."""

    def save(self, project: Project, checkout: Checkout, *, absorbing: str | None = None) -> None:
        """Keep both. All that belongs to the project `absorbing` becomes this project's."""


class Memories(Embeddable, Protocol):
    @property
    def version(self) -> int:
        """Changes whenever a memory or a rule does."""

    def add(self, memory: Memory, digest: str, vector: "Vector | None", retired: Sequence[Memory] = ()) -> None:
        """Add one and save the states of those that it retires, all or nothing."""

    def save_states(self, memories: Sequence[Memory]) -> None: ...

    def erase(self, memory_id: str) -> None:
        """Leave none of its text in any file."""

    def get(self, memory_id: str) -> Memory | None: ...

    def with_digest(self, digest: str, project_id: str) -> list[Memory]: ...

    def newest(self, view: View, limit: int) -> list[Memory]: ...

    def count(self, view: View) -> int: ...

    def match(self, query: Query, view: View, limit: int) -> list[tuple[Memory, Evidence]]:
        """The current memories most worth ranking, in no order."""

    def touched(self, *, session: SessionKey | None = None, since: float = 0) -> list[Memory]:
        """Memories, in any state, that a session made; or all that were made or changed since a time."""

    def rules(self, view: View) -> list[Rule]: ...

    def save_rule(self, rule: Rule) -> None: ...

    def remove_rule(self, memory_id: str) -> bool: ...


class Conversations(Embeddable, Protocol):
    def cursor(self, path: str) -> Cursor | None: ...

    def offsets(self) -> dict[str, tuple[str, int]]:
        """Client and offset, by path."""

    def drop_cursor(self, path: str) -> None: ...

    def append(self, batch: Batch) -> list[Turn]:
        """Store the rows and move the cursor in one transaction. Returns the turns that were new."""

    def match(self, query: Query, project_ids: Sequence[str], limit: int) -> list[tuple[Turn, Evidence]]:
        """The turns most worth ranking, in no order."""

    def recent_work(self, project_id: str, since: float, limit: int, branch: str | None = None) -> list[Work]:
        """Latest first."""

    def work_of(self, session: SessionKey, project_id: str) -> Work | None: ...

    def first_turns(self, work: Work, role: str, limit: int) -> list[Turn]: ...

    def last_turns(self, work: Work, role: str, limit: int) -> list[Turn]:
        """Latest first."""

    def last_facts(self, work: Work, kinds: Sequence[str], limit: int) -> list[Fact]:
        """Latest first."""

    def count_turns(self, session: SessionKey) -> int: ...

    def clients_of(self, session_id: str) -> list[str]: ...

    def totals(self) -> Totals: ...


class Sessions(Protocol):
    def get(self, key: SessionKey) -> Session | None: ...

    def find(self, id_or_thread: str) -> Session | None: ...

    def latest(self, project_id: str, limit: int) -> list[Session]: ...

    def save(self, session: Session, delivery: Delivery | None = None) -> None: ...

    def mark_receipt_shown(self, key: SessionKey) -> None: ...

    def shown_whole(self, session: Session) -> set[str]:
        """Ids of the memories that the session's present window already holds."""

    def delivered(self, key: SessionKey) -> tuple[int, int]:
        """Distinct memories, and tokens, over all of the session's windows."""

    def last_seen(self) -> dict[str, float]:
        """By client."""


class Ledger(Protocol):
    def spans(self) -> tuple[list[ConsentSpan], list[IgnoreSpan]]:
        """Oldest first."""

    def save_consent(self, spans: Sequence[ConsentSpan]) -> None: ...

    def save_ignore(self, span: IgnoreSpan) -> None: ...


class Store(Protocol):
    @property
    def projects(self) -> Projects: ...

    @property
    def memories(self) -> Memories: ...

    @property
    def conversations(self) -> Conversations: ...

    @property
    def sessions(self) -> Sessions: ...

    @property
    def ledger(self) -> Ledger: ...

    def verify(self) -> None:
        """Look for damage, once. A store found damaged refuses everything from then on."""

    def close(self) -> None: ...
