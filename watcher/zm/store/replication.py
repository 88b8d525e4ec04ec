"""How a machine's store keeps step with a team server: what it owes the server, and what it takes from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol, TypeAlias

from zm.store.records import Link, Memory, Rule, Turn

Role: TypeAlias = Literal["reader", "writer", "admin"]
# What changes independently of the rest. Where two machines changed the same part, the later to arrive holds.
Part: TypeAlias = Literal["new", "kind", "files", "state", "dispute", "place", "pin", "rule", "links", "erase"]
Cursor: TypeAlias = dict[str, str]  # Only the server reads it.

AGAIN = "again."  # Begins the stamp of what is not a change, but is offered to a server that has lost history.

FIELDS: dict[Part, tuple[str, ...]] = {
    "kind": ("kind",),
    "files": ("paths", "sketches"),
    "state": ("state", "state_changed_at", "state_reason", "superseded_by"),
    "dispute": ("dispute_id", "dispute_reason", "dispute_with"),
    "place": ("scope", "project_id", "team"),
    "pin": ("pinned",),
}


def changed_parts(before: Memory, after: Memory) -> list[Part]:
    return [
        part for part, names in FIELDS.items() if any(getattr(before, name) != getattr(after, name) for name in names)
    ]


def with_parts(memory: Memory, source: Memory, parts: Collection[Part]) -> Memory:
    return replace(memory, **{name: getattr(source, name) for part in parts for name in FIELDS.get(part, ())})


@dataclass(frozen=True)
class Account:
    """Whose replica this is."""

    server_id: str
    user: str
    teams: dict[str, Role] = field(default_factory=dict)
    cursor: Cursor = field(default_factory=dict)
    turns_sent: int | None = None  # Up to this row number. None if none was ever offered.


class Pending(NamedTuple):
    """One memory's entry in the outbox. A stamp names one change, so that sending it twice applies it once."""

    memory_id: str
    stamps: dict[Part, str]
    memory: Memory | None  # None once erased.
    rule: Rule | None
    links: list[Link]
    is_replicated: bool

    @property
    def is_erasure(self) -> bool:
        return "erase" in self.stamps


class Incoming(NamedTuple):
    memory: Memory
    digest: str
    server_project_id: str
    rule: Rule | None
    links: list[Link]


class Rejection(NamedTuple):
    memory_id: str
    reason: str
    at: float
    reported: bool


class Replica(Protocol):
    def account(self) -> Account | None: ...

    def save_account(self, account: Account) -> None: ...

    def switch_to(self, account: Account) -> None:
        """A new server is offered all that is current, as private. Another user of the same one is offered nothing."""

    def offer_all_again(self) -> None:
        """To a server that has lost some of what it had."""

    def want_hidden_again(self) -> None:
        """Teammates' memories that went with the erasure of a project."""

    def pending(self, open_projects: Collection[str], limit: int) -> list[Pending]:
        """Oldest first."""

    def count_pending(self, open_projects: Collection[str]) -> int: ...

    def acknowledge(self, pending: Pending, server_project_id: str) -> None:
        """A change made since it was read stays in the outbox."""

    def reject(self, pending: Pending, reason: str) -> None:
        """A team memory that never arrived becomes a private one."""

    def rejections(self, since: float) -> list[Rejection]: ...

    def mark_reported(self) -> None: ...

    def rename(self, memory_id: str, new_id: str) -> None: ...

    def is_replicated(self, memory_id: str) -> bool: ...

    def project_known_as(self, server_project_id: str) -> str | None:
        """Where that project's memories are here, even if its remote has changed since."""

    def take(self, arrivals: Sequence[Incoming], account: Account, open_projects: Collection[str]) -> None:
        """With the new cursor, in one transaction. Parts that wait in the outbox stay as they are here."""

    def leave_teams(self, besides: Collection[str]) -> list[Memory]:
        """Makes private what never reached those teams. Returns the rest of their memories, to be withdrawn."""

    def turns_after(self, number: int, limit: int) -> list[tuple[int, Turn]]: ...

    def erased_turns(self, limit: int) -> list[str]:
        """Keys of turns that the server may still hold."""

    def acknowledge_erased_turns(self, keys: Sequence[str]) -> None: ...
