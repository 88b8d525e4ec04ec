"""How a machine's store keeps step with a team server: what it owes the server, and what it takes from it."""

from collections.abc import Collection
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

from zm.store.records import Link, Memory, Rule

Role: TypeAlias = Literal["reader", "writer", "admin"]
# What changes independently of the rest. Where two machines changed the same part, the later to arrive holds.
# "audience" goes with a change of place that takes the memory into a team or out of one.
Part: TypeAlias = Literal[
    "new",
    "kind",
    "files",
    "cues",
    "before",
    "state",
    "dispute",
    "place",
    "audience",
    "pin",
    "rule",
    "links",
    "erase",
    "until",
    "branch",
]
Cursor: TypeAlias = dict[str, str]  # Only the server reads it.

AGAIN = "again."  # Begins the stamp of what is not a change, but is offered to a server that has lost history.

# The folder of the request that is being served. A refusal can cover one folder of a project that syncs.
SAVING_IN: ContextVar[str | None] = ContextVar("saving_in", default=None)

FIELDS: dict[Part, tuple[str, ...]] = {
    "kind": ("kind",),
    "files": ("paths", "sketches"),
    "cues": ("cues",),
    "before": ("before",),
    "state": ("state", "state_changed_at", "state_reason", "superseded_by"),
    "dispute": ("dispute_id", "dispute_reason", "dispute_with"),
    "place": ("scope", "project_id", "team"),
    "pin": ("pinned",),
    "until": ("until",),
    "branch": ("branch", "branch_state"),
}


def changed_parts(before: Memory, after: Memory) -> list[Part]:
    return [
        part for part, names in FIELDS.items() if any(getattr(before, name) != getattr(after, name) for name in names)
    ]


def with_parts(memory: Memory, source: Memory, parts: Collection[Part]) -> Memory:
    return replace(memory, **{name: getattr(source, name) for part in parts for name in FIELDS.get(part, ())})


@dataclass(frozen=True)
class Account:
    """Says whose replica the store is."""

    server_id: str
    user: str
    teams: dict[str, Role] = field(default_factory=dict)
    cursor: Cursor = field(default_factory=dict)
    # Turns up to this row number are not this user's to send. None if no turn was ever offered to the server.
    turns_sent: int | None = None


class Allowance(NamedTuple):
    """Says what may leave this machine."""

    homes: Collection[str]  # Project ids, with EVERYWHERE for personal and core memories.
    origins: Collection[str] = ()  # The project ids and the folders from which a memory may have come.


class Pending(NamedTuple):
    """This is one memory's entry in the outbox. A stamp names a change, so that it is applied only once."""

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
