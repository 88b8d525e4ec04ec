"""Saving, recalling and retiring memories."""

from bisect import insort
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from zm.base import clock
from zm.base.errors import Conflict, InvalidInput, NotFound
from zm.base.ids import checked_memory_id, new_id
from zm.memory.drafts import (
    MAX_COMMANDS,
    MAX_CUES,
    MAX_PATHS,
    Draft,
    cues_from,
    digest_of,
    memory_from,
    safe,
    was_redacted,
)
from zm.memory.kinds import LOOP_KINDS
from zm.memory.known import bar, can_fold, is_known
from zm.memory.lifetime import has_ended, is_dormant
from zm.memory.succession import inherited_rule, note_own_statement, refuse_private_heir, released_by, undisputed
from zm.search.encoder import Encoder
from zm.search.passages import focused
from zm.search.ranking import make_query, resembles, score_ceiling, search_score
from zm.store.checkout_view import belongs_in_files
from zm.store.matching import Evidence
from zm.store.protocol import MemoryStore
from zm.store.records import EVERYWHERE, Memory, NewMemory, View

_BOOST_PER_USE = 0.02
_MOST_USES_COUNTED = 5
_RESEMBLING_SIMILARITY = 0.6
_RESEMBLING_COVERAGE = 0.45


class Saved(NamedTuple):
    memory: Memory
    deduplicated: bool
    redacted: bool


class Hit(NamedTuple):
    memory: Memory
    score: float
    evidence: Evidence


def visible_from(project_id: str | None, kinds: Sequence[str] | None = None) -> View:
    """Covers a project's own memories, and those that hold everywhere."""
    return View(homes_seen_from(project_id), tuple(kinds) if kinds else None)


def homes_seen_from(project_id: str | None) -> tuple[str, ...]:
    return (EVERYWHERE, project_id) if project_id else (EVERYWHERE,)


def use_boost(memory: Memory) -> float:
    """Adds at most a tenth, which breaks a near tie and never lifts a poor match."""
    return 1 + _BOOST_PER_USE * min(memory.uses, _MOST_USES_COUNTED)


def wants_cues(memory: Memory) -> bool:
    """Cues are never added unasked to a teammate's memory, or to one whose file in the repository would change."""
    return not (memory.cues or memory.author or belongs_in_files(memory))


def in_state(state: str, memory: Memory, reason: str | None = None, successor: str | None = None) -> Memory:
    """Any change of state settles a dispute."""
    return replace(
        undisputed(memory),
        state=state,
        state_changed_at=clock.now(),
        state_reason=reason and safe(reason, 2000),
        superseded_by=successor,
    )


class MemoryService:
    def __init__(self, store: MemoryStore, encoder: Encoder, on_changed: Callable[[str], None]) -> None:
        """`on_changed` gets the id of a memory that may no longer be shown as it was."""
        self._stored = store.memories
        self._store = store
        self._encoder = encoder
        self._on_changed = on_changed

    def remember(self, draft: Draft) -> Saved:
        """Saves deliberately. An exact repeat of a current memory folds into it."""
        memory = memory_from(draft)
        digest = digest_of(memory.content)
        vector = self._encoder.embed_memory([memory.content, *memory.cues])
        with self._stored.changing():
            replaced = [self.get(memory_id) for memory_id in draft.supersedes]
            same = self._stored.with_digest(digest, memory.project_id)
            corrected = [old.id for old in replaced if draft.is_correction and old.content != memory.content]
            twin = next((each for each in same if can_fold(memory, each) and each.id not in corrected), None)
            kept = _folded(memory, twin) if twin else memory
            # Cues are indexed, so new ones make a new version. That would put a teammate's words in the user's name.
            if twin and not twin.author and set(memory.cues) - set(twin.cues):
                kept, replaced, twin = replace(kept, id=memory.id, cues=memory.cues), [*replaced, twin], None
            replaced += [each for each in same if each.state == "candidate"]
            kept = self._succeed(NewMemory(kept, digest, vector) if twin is None else kept, replaced)
            for old_id in () if draft.is_correction else draft.supersedes:
                note_own_statement(self._store, checked_memory_id(old_id), kept.id)
            if twin:
                self.note_repeated(kept)
        return Saved(kept, twin is not None, was_redacted(draft.content, memory))

    def give_cues(self, memory_id: str, cues: Sequence[str]) -> bool:
        """Gives cues to a memory that `wants_cues`, and leaves any other as it is. It keeps its id, age and uses."""
        given = cues_from(cues)[:MAX_CUES]
        return self.change(memory_id, lambda memory: replace(memory, cues=given) if wants_cues(memory) else memory)

    def note_repeated(self, memory: Memory) -> None:
        """The memory was saved or shared again. If it is kept in a file, the caller's checkout may still lack that."""
        self._on_changed(memory.id)

    def supersede(self, old_id: str, successor_id: str) -> None:
        with self._stored.changing():
            old, successor = self.get(old_id), self.get(successor_id)
            if successor.state != "current":
                raise Conflict(f"{successor.id} is {successor.state}, so it cannot replace another memory.")
            self._succeed(successor, [old])
            note_own_statement(self._store, old.id, successor.id)

    def fold_into_twin(self, memory_id: str, *, may_be_correction: bool = False) -> None:
        """Merges it into a current memory with the same text and place. A correction counts as another text."""
        with self._stored.changing():
            memory = self.get(memory_id)
            same = self._stored.with_digest(digest_of(memory.content), memory.project_id)
            same = [each for each in same if not may_be_correction or each.author or each.content == memory.content]
            twin = next((each for each in same if each.id != memory.id and can_fold(memory, each)), None)
            if twin and memory.state == "current" and set(memory.cues) <= set(twin.cues):
                self._succeed(_folded(memory, twin), [memory])

    def take_in(
        self, memories: Iterable[Memory], project_id: str | None, *, said_at: float | None = None, dry_run: bool = False
    ) -> dict[int, Memory]:
        """Saves what arrives in bulk or unasked, unless it is known, or was once retired or erased.

        Returns those that are new, by their index. Their vectors follow in the background.
        """
        new: dict[int, Memory] = {}
        with self._stored.changing():
            ids, seen = set(), set()
            for index, memory in enumerate(memories):
                key = digest_of(memory.content), memory.scope, memory.kind
                if key in seen or is_known(self._store, memory, project_id, said_at=said_at):
                    continue
                is_id_taken = memory.id in ids or self._stored.get(memory.id)
                new[index] = replace(memory, id=new_id("mem")) if is_id_taken else memory
                ids.add(memory.id)
                seen.add(key)
            if new and not dry_run:
                self._stored.save([NewMemory(memory, digest_of(memory.content), None) for memory in new.values()])
        return new

    def recall(self, text: str, view: View, limit: int) -> list[Hit]:
        query = make_query(text, self._encoder)
        hits, scores = list[Hit](), list[float]()
        matches = self._stored.match(query, view, limit + 50)
        ceilings = [score_ceiling(whole) * use_boost(memory) for memory, whole in matches]
        for index in sorted(range(len(matches)), key=ceilings.__getitem__, reverse=True):
            if len(scores) >= limit and ceilings[index] < scores[-limit]:
                break
            memory, whole = matches[index]
            evidence = focused(query, memory, whole)
            score = search_score(query, memory.content, evidence, whole) * use_boost(memory)
            if score > 0 and not has_ended(memory):
                hits.append(Hit(memory, score, evidence))
                insort(scores, score)
        return sorted(hits, key=lambda hit: (hit.score, hit.memory.created_at), reverse=True)[:limit]

    def resembling(self, memory: Memory, view: View) -> list[Hit]:
        """Returns the memories that this one might replace."""
        return [
            hit
            for hit in self.recall(memory.content[:2000], view, 4)
            if hit.memory.id != memory.id
            and resembles(hit.evidence, similarity=_RESEMBLING_SIMILARITY, coverage=_RESEMBLING_COVERAGE)
        ][:3]

    def get(self, memory_id: str) -> Memory:
        memory = self._stored.get(checked_memory_id(memory_id))
        if memory is None:
            raise NotFound(f"There is no memory {memory_id}. Recall shows the ids of those that exist.")
        return memory

    def change(self, memory_id: str, edit: Callable[[Memory], Memory], *, sync: bool = True) -> bool:
        """Returns whether anything changed, as do the methods that use it."""
        with self._stored.changing():
            before = self.get(memory_id)
            after = edit(before)
            if after == before:
                return False
            self._stored.save(changed=[after], sync=sync)
            if after.state != before.state:
                self._settle_disputes_with(before)
        if replace(after, uses=before.uses) != before:
            self._on_changed(before.id)
        return True

    def forget(self, memory_id: str, reason: str | None = None) -> bool:
        return self._move_to("forgotten", memory_id, reason)

    def restore(self, memory_id: str) -> bool:
        memory = self.get(memory_id)
        if memory.state == "current":  # Another worktree may keep it current while this one has lost its file.
            self.note_repeated(memory)
        if memory.state in ("candidate", "rejected"):
            raise Conflict(f"{memory_id} was never more than a guess. `zm review --accept ID` makes it a memory.")
        if has_ended(memory):
            self.change(memory_id, lambda ended: replace(ended, until=None))
        return self._move_to("current", memory_id)

    def replaced_by(self, memory: Memory) -> list[Memory]:
        """Returns what the memory was saved to replace, as against its own earlier wordings."""
        links = self._store.journal.links_of([memory.id])
        targets = (link.target for link in links if (link.source, link.type) == (memory.id, "supersedes"))
        return [old for old in map(self._stored.get, targets) if old and old.superseded_by == memory.id]

    def close_loop(self, memory_id: str) -> bool:
        memory = self.get(memory_id)
        if memory.kind not in LOOP_KINDS:
            raise InvalidInput(f"{memory.id} is a {memory.kind}, not a task or open question. Forget it instead.")
        if memory.state not in ("current", "closed"):
            raise Conflict(f"{memory.id} is {memory.state}, so it is not open.")
        return self._move_to("closed", memory_id)

    def prepare_to_erase(self, memory: Memory) -> None:
        bar(self._store, memory)
        with self._stored.changing():
            self._settle_disputes_with(memory)

    def _succeed(self, heir: Memory | NewMemory, replaced: Sequence[Memory]) -> Memory:
        """Saves the heir, with the pin and the rule of those that it replaces, and retires them."""
        kept = heir.memory if isinstance(heir, NewMemory) else heir
        replaced = [old for old in replaced if old.id != kept.id]
        for old in replaced:
            refuse_private_heir(old, kept)
        rule = inherited_rule(self._store, kept, replaced)
        kept = replace(kept, pinned=kept.pinned or any(old.pinned and old.state == "current" for old in replaced))
        retired = [in_state("superseded", old, successor=kept.id) for old in replaced]
        if rule:  # First, since it is not in force until its memory is saved.
            self._stored.save_rule(rule)
        if isinstance(heir, NewMemory):
            self._stored.save([heir._replace(memory=kept)], retired)
        elif retired or kept != self._stored.get(kept.id):
            self._stored.save(changed=[kept, *retired])
        for old in replaced:
            self._settle_disputes_with(old)
            self._on_changed(old.id)
        return self.get(kept.id)

    def _settle_disputes_with(self, gone: Memory) -> None:
        for released in released_by(self._store, gone):
            self._stored.save(changed=[released])
            self._on_changed(released.id)

    def _move_to(self, state: str, memory_id: str, reason: str | None = None) -> bool:
        return self.change(
            memory_id, lambda memory: memory if memory.state == state else in_state(state, memory, reason)
        )


def _folded(memory: Memory, known: Memory) -> Memory:
    """Saying it again may add paths, commands, a pin or a more telling kind, and vouches for the files as they are."""
    return replace(
        known,
        kind=known.kind if memory.kind == "fact" else memory.kind,
        paths=tuple(dict.fromkeys(known.paths + memory.paths))[-MAX_PATHS:],
        before=tuple(dict.fromkeys(known.before + memory.before))[-MAX_COMMANDS:],
        sketches=known.sketches | memory.sketches,
        pinned=known.pinned or memory.pinned,
        until=memory.until or (None if has_ended(known) else known.until),
        # To say it on the trunk too is to say that it holds there.
        branch_state="landed" if known.branch_state and not memory.branch else known.branch_state,
        state_changed_at=clock.now() if is_dormant(known) else known.state_changed_at,
    )
