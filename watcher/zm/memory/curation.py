"""Correcting what is remembered: amending, disputing, linking, moving and reviewing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from zm.base import clock
from zm.base.errors import Conflict, Forbidden, InvalidInput
from zm.base.ids import new_id
from zm.base.text import trimmed_lines
from zm.memory.drafts import Draft, digest_of, home_of, memory_from, safe
from zm.memory.known import bar
from zm.memory.lifetime import is_dormant
from zm.memory.memories import MemoryService, in_state
from zm.memory.sketches import SKETCHED, sketches_of
from zm.memory.succession import undisputed
from zm.store.checkout_view import belongs_in_files
from zm.store.protocol import MemoryStore
from zm.store.records import Link, Memory, View, unlanded_branch

LINK_TYPES = ("relates_to", "supersedes", "contradicts", "derived_from")


@dataclass(frozen=True)
class Amendment:
    """None leaves a field as it is."""

    content: str | None = None
    kind: str | None = None
    paths: Sequence[str] | None = None
    cues: Sequence[str] | None = None
    pinned: bool | None = None
    before: Sequence[str] | None = None
    until: float | None = None  # 0 takes its end away.


class Curator:
    def __init__(self, store: MemoryStore, memories: MemoryService) -> None:
        self._store = store
        self._memories = memories

    def amend(self, memory_id: str, wanted: Amendment, client: str, checkout: str | None) -> Memory:
        """New words make a new version, with a new id, that supersedes the old."""
        old = self._memories.get(memory_id)
        if old.state not in ("current", "candidate"):
            raise Conflict(f"{old.id} is {old.state}. Restore it first.")
        draft = Draft(
            content=old.content if wanted.content is None else wanted.content,
            client=client,
            project_id=old.project_id,
            kind=wanted.kind or old.kind,
            scope=old.scope,
            paths=old.paths if wanted.paths is None else wanted.paths,
            checkout=checkout,
            cues=old.cues if wanted.cues is None else wanted.cues,
            before=old.before if wanted.before is None else wanted.before,
            pinned=old.pinned if wanted.pinned is None else wanted.pinned,
            supersedes=[old.id],
            source=old.source,
            team=old.team,
            is_correction=True,
            until=old.until if wanted.until is None else wanted.until or None,
            branch=unlanded_branch(old),
        )
        new = memory_from(draft)
        is_same_text = trimmed_lines(new.content) == trimmed_lines(old.content)
        if is_same_text and set(new.cues) <= set(old.cues):
            if old.author and len(new.cues) < len(old.cues):
                raise Forbidden(f"{old.id} is by {old.author}, and only its author can change its cues.")
            sketches = old.sketches if wanted.paths is None else new.sketches
            self._memories.change(
                old.id,
                lambda known: replace(
                    known,
                    kind=new.kind,
                    paths=new.paths,
                    sketches=sketches,
                    cues=tuple(each for each in known.cues if wanted.cues is None or each in new.cues),
                    before=new.before,
                    pinned=new.pinned,
                    until=new.until,
                ),
            )
            return self._memories.get(old.id)
        if old.author and (is_same_text or (old.team and digest_of(new.content) == digest_of(old.content))):
            raise Forbidden(
                f"{old.id} is by {old.author}, and only its author can change its cues, spacing or final full stop."
            )
        saved = self._memories.remember(draft).memory
        if saved.branch and saved.branch == old.branch:
            self._memories.change(saved.id, lambda known: replace(known, branch_commit=old.branch_commit))
        if wanted.pinned is False:
            self._memories.change(saved.id, lambda known: replace(known, pinned=False))
        return self._memories.get(saved.id)

    def challenge(self, memory_id: str, reason: str, against: str | None = None) -> tuple[str, bool]:
        """Returns the dispute's id, and whether it was open already."""

        def disputed(memory: Memory) -> Memory:
            if memory.state != "current":
                raise Conflict(f"{memory.id} is {memory.state}, so there is nothing to dispute.")
            if memory.dispute_id:
                return memory
            return replace(memory, dispute_id=new_id("dsp"), dispute_reason=safe(reason, 2000), dispute_with=against)

        is_new = self._memories.change(memory_id, disputed)
        return self._memories.get(memory_id).dispute_id or "", not is_new

    def dispute(self, memory: Memory, rival: Memory, reason: str) -> bool:
        """Disputes only the first memory, and only once, so that a person who has settled it is not asked again."""
        is_new = self._store.journal.add_link(Link(rival.id, memory.id, "contradicts"))
        if is_new:
            self.challenge(memory.id, reason, against=rival.id)
        return is_new

    def link(self, source_id: str, target_id: str, link_type: str) -> bool:
        """Returns whether the link is new."""
        source, target = self._memories.get(source_id), self._memories.get(target_id)
        if link_type not in LINK_TYPES or source.id == target.id:
            raise InvalidInput(f"Link two different memories, with one of: {', '.join(LINK_TYPES)}.")
        with self._store.memories.changing():
            if link_type == "supersedes" and target.superseded_by != source.id:
                self._memories.supersede(target.id, source.id)
            if link_type == "contradicts" and source.state == target.state == "current":
                for one, other in ((source, target), (target, source)):
                    self.challenge(one.id, f"It contradicts {other.id}.", against=other.id)
            return self._store.journal.add_link(Link(source.id, target.id, link_type))

    def move(self, memory_id: str, scope: str, project_id: str | None, team: str | None = None) -> bool:
        """Returns whether it was elsewhere."""
        home = home_of(scope, project_id)
        with self._store.memories.changing():
            before = self._memories.get(memory_id)
            if (home, scope, team) == (before.project_id, before.scope, before.team):
                self._memories.note_repeated(before)
                return False
            if before.author:
                raise Forbidden(f"{before.id} is by {before.author}, and only its author can move it.")
            if scope == "team" and before.state != "current":
                raise Conflict(f"{before.id} is {before.state}, so it cannot be shared.")
            bar(self._store, before)
            keeps_branch = home == before.project_id and (scope != "team" or team)
            on_no_branch: dict[str, Any] = {} if keeps_branch else {"branch": None, "branch_state": None}
            self._memories.change(
                before.id, lambda known: replace(known, scope=scope, project_id=home, team=team, **on_no_branch)
            )
            for rule in self._store.memories.rules(View((before.project_id,))):
                if rule.memory_id == before.id:
                    self._store.memories.save_rule(replace(rule, project_id=home))
            self._memories.fold_into_twin(before.id)
        return True

    def accept(self, memory_id: str, checkout: str | None) -> None:
        """A candidate becomes a memory, a dispute is dropped, and any other is taken to hold as things now are."""

        def accepted(memory: Memory) -> Memory:
            if memory.state in ("candidate", "rejected"):
                return in_state("current", memory)
            if memory.state != "current":
                raise Conflict(f"{memory.id} is {memory.state}, and awaits no review. `zm restore` brings it back.")
            sketches = sketches_of(memory.paths, checkout) if checkout else memory.sketches
            return replace(
                undisputed(memory),
                sketches=sketches | {SKETCHED: []} if belongs_in_files(memory) and memory.paths else sketches,
                branch_state="landed" if memory.branch_state == "deleted" else memory.branch_state,
                state_changed_at=clock.now() if is_dormant(memory) else memory.state_changed_at,
            )

        self._memories.change(memory_id, accepted)

    def reject(self, memory_id: str) -> None:
        """What was replaced only on an abandoned branch is back."""
        memory = self._memories.get(memory_id)
        for old in self._memories.replaced_by(memory) if memory.branch_state == "deleted" else ():
            self._memories.restore(old.id)
        self._memories.change(
            memory_id,
            lambda memory: in_state("rejected" if memory.state in ("candidate", "rejected") else "forgotten", memory),
        )
