"""What a machine and a team server say to each other. Fields may be added; a reader ignores those it does not know."""

import os
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator

from zm.base import clock
from zm.base.ids import MEMORY_ID
from zm.base.text import storable
from zm.memory.drafts import (
    MAX_COMMANDS,
    MAX_CONTENT_CHARACTERS,
    MAX_CUES,
    MAX_PATHS,
    MAX_RULE_CHARACTERS,
    Draft,
    memory_from,
    safe,
)
from zm.memory.kinds import PROJECT_SCOPES
from zm.projects.registry import as_shared
from zm.store.records import EVERYWHERE, Link, Memory, Project, Rule, Turn
from zm.store.replication import Part, Role

MAX_REQUEST_BYTES = 8 << 20
BATCH_BYTES = 512 << 10
BATCH_ITEMS = 200

_MOST_LINKS = 200

MemoryId = Annotated[str, StringConstraints(pattern=f"^{MEMORY_ID.pattern}$")]
# With the length in the pattern, its compiled form would take 15 MB.
Name = Annotated[str, StringConstraints(pattern=r"^[\w.@+() -]+$", max_length=80)]
Label = Annotated[str, AfterValidator(lambda text: safe(text, 300))]
Remark = Annotated[str, AfterValidator(lambda text: safe(text, MAX_RULE_CHARACTERS))]
# Times order nothing, but one from a clock that runs ahead would make a memory look new for good.
Time = Annotated[float, Field(allow_inf_nan=False), AfterValidator(lambda at: min(max(at, 1), clock.now()))]
Sketch = Annotated[list[Annotated[int, Field(ge=0, lt=1 << 32)]], Field(max_length=64)]
Position = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}:[0-9a-f]{1,32}$")]


class Repository(BaseModel):
    id: Annotated[str, StringConstraints(pattern=r"^proj\.[0-9a-f]{10}\.[a-z0-9_]{1,40}$")]
    name: Label
    remote: Annotated[str, StringConstraints(pattern=r"^[^\x00]+$", max_length=4096)] | None = None

    @classmethod
    def of(cls, project: Project) -> Self:
        shared = as_shared(project)
        return cls(id=shared.id, name=shared.name, remote=shared.remote)

    def project(self) -> Project:
        return as_shared(Project(self.id, self.name, self.remote))


class SharedRule(BaseModel):
    project: Repository | None = None
    text: Remark
    pinned: bool = False
    created_at: Time
    applies_when: Remark | None = None

    def rule(self, memory_id: str, project_id: str) -> Rule:
        return Rule(memory_id, project_id, self.text, self.pinned, self.created_at, self.applies_when)


class Entry(BaseModel):
    """An entry is a memory as one user sees it. The pin and the rule are that user's own."""

    id: MemoryId
    content: str = Field(max_length=2 * MAX_CONTENT_CHARACTERS)
    kind: str
    scope: str
    project: Repository | None = None
    team: Name | None = None
    author: Name | None = None
    client: str
    session_id: str | None = None
    created_at: Time
    paths: list[str] = []
    cues: list[str] = Field([], max_length=MAX_CUES)
    before: list[str] = Field([], max_length=MAX_COMMANDS)
    source: str | None = None
    sketches: dict[str, Sketch] = {}
    gist: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{0,32}$")] = ""
    pinned: bool = False
    state: Literal["current", "forgotten", "superseded", "closed"] = "current"
    state_changed_at: Time | None = None
    state_reason: Remark | None = None
    superseded_by: MemoryId | None = None
    dispute_id: Label | None = None
    dispute_reason: Remark | None = None
    dispute_with: MemoryId | None = None
    until: Annotated[float, Field(gt=0, lt=1e11)] | None = None
    branch: Label | None = None
    branch_state: Literal["open", "landed", "deleted"] | None = None
    rule: SharedRule | None = None
    links: list[tuple[MemoryId, Label]] = Field([], max_length=_MOST_LINKS)

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if (self.scope in PROJECT_SCOPES) != bool(self.project) or (self.scope == "team") != bool(self.team):
            raise ValueError("its scope, project and team do not fit together")
        return self

    @classmethod
    def of(cls, memory: Memory, project: Project | None, rule: SharedRule | None, links: list[Link]) -> Self:
        copied = {name: getattr(memory, name) for name in cls.model_fields if hasattr(memory, name)}
        outgoing = [
            (link.target, link.type) for link in links if (link.source, link.project_id) == (memory.id, EVERYWHERE)
        ][:_MOST_LINKS]
        return cls(**copied, project=Repository.of(project) if project else None, rule=rule, links=outgoing)

    def memory(self, project_id: str) -> Memory:
        """Checks and redacts it like any new memory, since neither side trusts the other. Raises InvalidInput."""
        checked = memory_from(
            Draft(
                self.content,
                self.client,
                project_id,
                self.kind,
                self.scope,
                self.session_id,
                paths=self.paths[:MAX_PATHS],
                cues=self.cues,
                before=self.before,
                pinned=self.pinned,
                source=self.source,
                created_at=self.created_at,
                memory_id=self.id,
                team=self.team,
            )
        )
        return replace(
            checked,
            author=self.author,
            # A sketch makes the daemon look at that file, which a teammate may ask only inside the checkout.
            sketches={
                path: self.sketches[path]
                for path in checked.paths
                if path in self.sketches and not (self.team and (os.path.isabs(path) or ".." in path.split("/")))
            },
            gist=self.gist or checked.gist,
            state=self.state,
            state_changed_at=self.state_changed_at,
            state_reason=self.state_reason,
            superseded_by=self.superseded_by,
            dispute_id=self.dispute_id,
            dispute_reason=self.dispute_reason,
            dispute_with=self.dispute_with,
            until=self.until,
            branch=self.branch,
            branch_state=self.branch and self.branch_state,
        )

    def stored_links(self) -> list[Link]:
        return [Link(self.id, target, link_type, EVERYWHERE) for target, link_type in self.links]


def shared_rule(rule: Rule, project: Project | None) -> SharedRule:
    return SharedRule(
        project=Repository.of(project) if project else None,
        text=rule.text,
        pinned=rule.pinned,
        created_at=rule.created_at,
        applies_when=rule.applies_when,
    )


class Nothing(BaseModel):
    pass


class Identity(BaseModel):
    server_id: Label
    user: Name
    teams: dict[Name, Role]
    is_wiping: bool = False  # Its files still hold traces of something that was erased.


class Change(BaseModel):
    """Without an entry, it is an erasure, or takes a memory back from its team and says nothing more about it."""

    id: MemoryId
    stamps: dict[Part, Annotated[str, StringConstraints(pattern=r"^[\w.]{1,64}$")]]
    entry: Entry | None = None
    same_audience: bool = False  # The sender has moved it neither into a team nor out of one.
    was_synced: bool = False  # An erasure of a memory that the server is known to have had.
    replaced_by: MemoryId | None = None  # An erasure that only makes way for a redacted copy.


class Push(BaseModel):
    # Each is checked by itself, so that a bad one does not hold up the rest.
    changes: list[object] = Field(max_length=BATCH_ITEMS)
    spared: set[MemoryId] = set()  # Superseded memories that the sender's erasures were not meant to take.


class Outcome(BaseModel):
    # gone: it was erased meanwhile. foreign: the id is that of a memory which is not, or no longer, the user's.
    status: Literal["applied", "rejected", "gone", "foreign"]
    reason: Remark = ""


class Pushed(BaseModel):
    outcomes: list[Outcome]


class Pull(BaseModel):
    cursor: dict[Label, Position] = Field({}, max_length=1000)
    # Memories of which the machine has heard nothing since the server lost history, or since it erased them.
    unconfirmed: list[MemoryId] = Field(default=[], max_length=BATCH_ITEMS)


class Pulled(Identity):
    entries: list[Entry] = []
    gone: list[MemoryId] = []
    erased: list[MemoryId] = []  # Those of `gone` that are gone for good, and not merely out of this user's sight.
    cursor: dict[Label, Position] = {}
    more: bool = False
    lost_history: bool = False  # The server has gone back to a backup.


class SharedTurn(BaseModel):
    key: Annotated[str, StringConstraints(pattern=r"^[^\x00]+$", max_length=600)]
    client: Label
    session_id: Label
    project: Repository
    position: int = Field(ge=-(1 << 62), lt=1 << 62)
    at: Time
    role: Label
    text: Annotated[str, AfterValidator(lambda text: safe(text, MAX_CONTENT_CHARACTERS))]
    branch: Label | None = None  # Its session's.
    is_scripted: bool = False

    @classmethod
    def of(cls, turn: Turn, project: Project, branch: str | None, is_scripted: bool) -> Self:
        copied = {name: getattr(turn, name) for name in cls.model_fields if hasattr(turn, name)}
        return cls(**copied, project=Repository.of(project), branch=branch, is_scripted=is_scripted)

    def turn(self) -> Turn:
        project_id = self.project.project().id
        return Turn(self.key, self.client, self.session_id, project_id, self.position, self.at, self.role, self.text)


class Turns(BaseModel):
    added: list[SharedTurn] = Field([], max_length=BATCH_ITEMS)
    erased: list[Annotated[str, AfterValidator(storable)]] = Field([], max_length=BATCH_ITEMS)
    for_good: list[str] = Field([], max_length=BATCH_ITEMS)  # Those of `erased` that no cleaned turn will replace.


Number = Annotated[int, Field(ge=0, lt=1 << 62)]


class AskHistory(BaseModel):
    after: dict[Label, Number] = Field(
        default={}, max_length=10_000
    )  # By project, the last turn that has been received.
    erased_after: Number = 0


class History(AskHistory):
    turns: list[SharedTurn] = []
    erased: list[Annotated[str, AfterValidator(storable)]] = []
