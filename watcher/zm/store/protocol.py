"""What a machine's store and the team server's have in common. Every method may raise StoreError."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from zm.store.matching import Evidence, Query
from zm.store.records import (
    Delivery,
    Link,
    Mark,
    Memory,
    NewMemory,
    Rule,
    Session,
    SessionKey,
    Vector,
    View,
)

if TYPE_CHECKING:
    from zm.store.index.turns import TurnIndex


class Embeddable(Protocol):
    def without_vector(self, limit: int) -> list[tuple[int, Sequence[str]]]:
        """Returns row numbers, newest first, each with its text and then any cues."""

    def count_without_vector(self) -> int: ...

    def set_vectors(self, vectors: Sequence[tuple[int, Vector]]) -> None: ...


class Memories(Protocol):
    @property
    def version(self) -> int:
        """Changes whenever a memory or a rule does."""

    def changing(self) -> AbstractContextManager[object]:
        """Nobody else changes a memory meanwhile. It may be nested."""

    def save(self, added: Sequence[NewMemory] = (), changed: Sequence[Memory] = (), *, sync: bool = True) -> None:
        """Saves all or nothing. Content never changes. Without `sync`, other machines are not told."""

    def get(self, memory_id: str) -> Memory | None: ...

    def with_digest(self, digest: str, project_id: str) -> list[Memory]: ...

    def alike(self, digest: str, gist: str, project_ids: Sequence[str]) -> list[Memory]:
        """Returns the memories, in any state, that have this digest or this gist."""

    def newest(self, view: View, limit: int) -> list[Memory]: ...

    def marked(self, mark: Mark, project_ids: Sequence[str], limit: int) -> list[Memory]:
        """The newest comes first."""

    def count(self, view: View) -> int: ...

    def match(self, query: Query, view: View, limit: int) -> list[tuple[Memory, Evidence]]:
        """Returns the current memories most worth ranking, in no order."""

    def touched(self, *, session: SessionKey | None = None, since: float = 0) -> list[Memory]:
        """Returns the memories, in any state, that a session made, or else all made or changed since a time."""

    def teams_in(self, project_id: str) -> set[str]:
        """Returns the teams that have current memories there."""

    def rules(self, view: View) -> list[Rule]: ...

    def save_rule(self, rule: Rule) -> None: ...

    def remove_rule(self, memory_id: str) -> bool: ...


class History(Protocol):
    def searching(self, project_ids: Sequence[str]) -> AbstractContextManager["TurnIndex"]: ...

    def count_turns(self, session: SessionKey) -> int: ...


class Threads(Protocol):
    def get(self, key: SessionKey) -> Session | None: ...

    def find(self, id_or_thread: str) -> Session | None: ...

    def save(self, session: Session, delivery: Delivery | None = None) -> None: ...

    def record(self, session: Session, delivery: Delivery) -> None:
        """Saves the delivery and leaves the session as it is."""

    def deliveries(self, key: SessionKey) -> list[Delivery]:
        """Returns those of all of the session's windows, oldest first."""


class Journal(Protocol):
    def note(self, key: str) -> float | None:
        """Returns the time or count that is kept under this name."""

    def set_note(self, key: str, value: float) -> None: ...

    def add_link(self, link: Link) -> bool:
        """Returns whether it is new."""

    def links_of(self, names: Sequence[str]) -> list[Link]: ...

    def entity_links(self, project_id: str) -> list[Link]: ...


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
