"""What a person leafing through the store asks of it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from zm.store.records import Delivery, Memory, SessionKey, Turn, View


class MemoryFilter(NamedTuple):
    view: View
    states: Sequence[str]
    client: str | None = None
    terms: Sequence[str] = ()  # It must hold them all.


class SessionRow(NamedTuple):
    """A session that hooks reported, or whose turns were captured, or both."""

    key: SessionKey
    project_id: str
    branch: str | None
    last_at: float
    turns: int
    tokens: int
    opening: str | None  # The start of its first prompt.


class Showing(NamedTuple):
    session: SessionKey
    at: float
    used: bool | None  # None where there is nothing to judge by.


class Usefulness(NamedTuple):
    shown: int
    used: int
    unshown: int  # Memories that were judged the same way without having been shown.
    used_by_chance: int


class Browsing(Protocol):
    def memories(self, wanted: MemoryFilter, offset: int, limit: int) -> tuple[list[Memory], int]:
        """Newest first, and how many there are."""

    def memory_clients(self) -> list[str]: ...

    def count_by_project(self) -> dict[str, int]:
        """Of current memories."""

    def showings(self, memory_id: str) -> list[Showing]:
        """One for each session, latest first."""

    def sessions(
        self, project_ids: Sequence[str], client: str | None, offset: int, limit: int
    ) -> tuple[list[SessionRow], int]:
        """Latest first, and how many there are."""

    def session(self, key: SessionKey) -> SessionRow | None: ...

    def turns(self, key: SessionKey, offset: int, limit: int) -> list[Turn]: ...

    def deliveries(self, key: SessionKey) -> list[tuple[int, Delivery]]:
        """Oldest first, each with the number of its window."""

    def session_times(self, project_ids: Sequence[str], since: float) -> list[tuple[str, float]]:
        """The client and the last activity of each session."""

    def tokens_injected(self, since: float) -> int: ...

    def usefulness(self, since: float) -> Usefulness: ...
