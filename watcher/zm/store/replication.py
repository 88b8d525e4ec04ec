"""How a machine's store keeps step with a team server: what it owes the server, and what it takes from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol, TypeAlias

from zm.store.records import Link, Memory, Rule, Turn

Role: TypeAlias = Literal["reader", "writer", "admin"]
# What changes independently of the rest. Where two machines changed the same part, the later to arrive holds.
# "audience" goes with a change of place that takes the memory into a team or out of one.
Part: TypeAlias = Literal[
    "new", "kind", "files", "state", "dispute", "place", "audience", "pin", "rule", "links", "erase"
]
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
    # Turns up to this row number are not this user's to send. None if no turn was ever offered to the server.
    turns_sent: int | None = None


class Allowance(NamedTuple):
    """What may leave this machine."""

    homes: Collection[str]  # Project ids, with EVERYWHERE for personal and core memories.
    origins: Collection[str] = ()  # The projects from which a personal or core memory may have come.


class Pending(NamedTuple):
    """One memory's entry in the outbox. A stamp names one change, so that sending it twice applies it once."""

    memory_id: str
    stamps: dict[Part, str]
    memory: Memory | None  # None once erased, or if the server may only be told that it has left its team.
    rule: Rule | None
    links: list[Link]
    is_replicated: bool
    replaced_by: str | None = None  # For an erasure that only makes way for a redacted copy.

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


class UnsentTurns(NamedTuple):
    turns: list[tuple[int, Turn]]  # With their row numbers.
    up_to: int  # No other turn up to this row number is owed.


class UploadedTurns(Protocol):
    def unsent(self, project_ids: Collection[str], limit: int) -> UnsentTurns | None:
        """Returns None once all of these projects' turns have been sent."""

    def note_sent(self, project_ids: Collection[str], up_to: int) -> None: ...

    def to_withdraw(self, limit: int) -> dict[str, Turn | None]:
        """The keys of turns that the server must drop, each with the cleaned turn that takes its place, if any."""

    def note_withdrawn(self, withdrawn: dict[str, Turn | None]) -> None:
        """A turn that has changed again since it was read stays to be withdrawn."""


class Replica(Protocol):
    @property
    def turns(self) -> UploadedTurns: ...

    def account(self) -> Account | None: ...

    def save_account(self, account: Account) -> None: ...

    def switch_to(self, account: Account) -> None:
        """A new server is offered all that is current, as private. Another user of the same one is offered nothing."""

    def offer_all_again(self) -> None:
        """To a server that has lost some of what it had."""

    def want_hidden_again(self) -> None:
        """Teammates' memories that went with the erasure of a project."""

    def pending(self, allowance: Allowance, limit: int) -> list[Pending]:
        """In the order in which they should be sent, and with nothing in them that may not leave."""

    def count_pending(self, allowance: Allowance) -> int: ...

    def count_held(self, allowance: Allowance) -> int:
        """Counts the memories that the server has, or that are a team's, and whose changes may not leave."""

    def spared(self) -> list[str]:
        """The memories that the erasures in the outbox must not take from the server as earlier wordings."""

    def keep_retired_here(self, allowance: Allowance) -> None:
        """Takes out of the outbox the memories outside the allowance that were retired before they were ever sent."""

    def note_unsent(self, besides: Collection[str]) -> None:
        """Notes that the server has neither the rules nor the turns of any project but these."""

    def origins(self) -> list[str]:
        """The projects in which personal or core memories were saved."""

    def note_origin(self, memory_id: str, project_id: str) -> None: ...

    def merged_projects(self) -> dict[str, str]:
        """The present id of each project that has become part of another, by its former one."""

    def count_teammates_memories(self) -> int: ...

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

    def take(self, arrivals: Sequence[Incoming], account: Account) -> None:
        """With the new cursor, in one transaction. Parts that wait in the outbox stay as they are here."""

    def is_unconfirmed(self, memory_id: str) -> bool:
        """Whether the server has said nothing of it since it lost history."""

    def to_confirm(self) -> list[str]:
        """Unconfirmed memories that this machine cannot offer again, and erasures that it has not seen take effect."""

    def note_asked(self, memory_ids: Sequence[str]) -> None:
        """An erasure is asked about once. A teammate's memory is asked about until the server knows of it."""

    def note_erased(self, memory_ids: Sequence[str]) -> None:
        """They were erased elsewhere. This machine will not take them again, and tells a server that forgets."""

    def leave_teams(self, besides: Collection[str]) -> list[Memory]:
        """Makes private what never reached those teams. Returns the rest of their memories, to be withdrawn."""
