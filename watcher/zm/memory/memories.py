"""Remembering, recalling and retiring memories."""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from zm.base.errors import Conflict, InvalidInput, NotFound
from zm.base.text import clip, one_line, storable
from zm.memory.encoder import Encoder
from zm.memory.ids import checked_memory_id, new_id
from zm.memory.kinds import KINDS, LOOP_KINDS
from zm.memory.ranking import make_query, search_score
from zm.memory.redaction import REDACTED, redact
from zm.store.matching import Evidence
from zm.store.protocol import Memories
from zm.store.records import EVERYWHERE, Memory, View

MAX_CONTENT_CHARACTERS = 1_000_000
MAX_PATHS = 100
MEMORY_TOKENS = 256


@dataclass(frozen=True)
class Draft:
    content: str
    client: str
    project_id: str | None
    kind: str = "fact"
    scope: str = "project"
    session_id: str | None = None
    paths: Sequence[str] = ()
    cues: Sequence[str] = ()
    supersedes: Sequence[str] = ()


class Saved(NamedTuple):
    memory: Memory
    deduplicated: bool
    redacted: bool


class Hit(NamedTuple):
    memory: Memory
    score: float
    evidence: Evidence


def visible_from(project_id: str | None, kinds: Sequence[str] | None = None) -> View:
    """A project's own memories, and those that hold everywhere."""
    return View((EVERYWHERE, project_id) if project_id else (EVERYWHERE,), tuple(kinds) if kinds else None)


class MemoryService:
    def __init__(self, stored: Memories, encoder: Encoder, on_retired: Callable[[str], None]) -> None:
        self._on_retired = on_retired
        self._stored = stored
        self._encoder = encoder
        self._changing = threading.Lock()

    def remember(self, draft: Draft) -> Saved:
        memory = _checked(draft)
        was_redacted = memory.content.count(REDACTED) > draft.content.count(REDACTED)
        digest = hashlib.blake2b(one_line(memory.content).encode(), digest_size=16).hexdigest()
        vector = self._encoder.embed_row([memory.content, *memory.cues], MEMORY_TOKENS)
        with self._changing:
            replaced = [self.get(memory_id) for memory_id in draft.supersedes]
            twin = next(
                (
                    known
                    for known in self._stored.with_digest(digest, memory.project_id)
                    if (known.state, known.kind, known.scope) == ("current", memory.kind, memory.scope)
                    and set(memory.paths) <= set(known.paths)
                ),
                None,
            )
            kept = twin or memory
            retired = [_moved_to("superseded", old, successor=kept.id) for old in replaced if old.id != kept.id]
            if twin is None:
                self._stored.add(memory, digest, vector, retired)
            elif retired:
                self._stored.save_states(retired)
        for old in retired:
            self._on_retired(old.id)
        return Saved(kept, twin is not None, was_redacted)

    def recall(self, text: str, view: View, limit: int) -> list[Hit]:
        query = make_query(text, self._encoder)
        hits = [
            Hit(memory, search_score(query, memory.content, evidence), evidence)
            for memory, evidence in self._stored.match(query, view, limit + 50)
        ]
        hits.sort(key=lambda hit: (hit.score, hit.memory.created_at), reverse=True)
        return [hit for hit in hits if hit.score > 0][:limit]

    def get(self, memory_id: str) -> Memory:
        memory = self._stored.get(checked_memory_id(memory_id))
        if memory is None:
            raise NotFound(f"There is no memory {memory_id}. Recall shows the ids of those that exist.")
        return memory

    def forget(self, memory_id: str, reason: str | None = None) -> bool:
        """Returns whether anything changed, as `restore` and `close_loop` do."""
        return self._change(self.get(memory_id), "forgotten", reason)

    def restore(self, memory_id: str) -> bool:
        return self._change(self.get(memory_id), "current")

    def close_loop(self, memory_id: str) -> bool:
        memory = self.get(memory_id)
        if memory.kind not in LOOP_KINDS:
            raise InvalidInput(f"{memory.id} is a {memory.kind}, not a task or open question. Forget it instead.")
        if memory.state not in ("current", "closed"):
            raise Conflict(f"{memory.id} is {memory.state}, so it is not open.")
        return self._change(memory, "closed")

    def erase(self, memory_id: str) -> None:
        memory = self.get(memory_id)
        try:
            with self._changing:
                self._stored.erase(memory.id)
        finally:
            self._on_retired(memory.id)

    def _change(self, memory: Memory, state: str, reason: str | None = None) -> bool:
        if memory.state == state:
            return False
        with self._changing:
            self._stored.save_states([_moved_to(state, memory, reason)])
        if state != "current":
            self._on_retired(memory.id)
        return True


def _moved_to(state: str, memory: Memory, reason: str | None = None, successor: str | None = None) -> Memory:
    reason = clip(redact(storable(reason)), 2000) if reason else None
    return replace(memory, state=state, state_changed_at=time.time(), state_reason=reason, superseded_by=successor)


def _checked(draft: Draft) -> Memory:
    if draft.kind not in KINDS:
        raise InvalidInput(f"{clip(draft.kind, 40)!r} is not a kind. Use one of: {', '.join(KINDS)}.")
    if draft.scope == "team":
        raise InvalidInput("The team scope needs a team server, and none is connected. Use the project scope.")
    if draft.scope == "project" and draft.project_id is None:
        raise InvalidInput("scope_target_required: no project is attached. Pass project_hint, or another scope.")
    if len(draft.content) > MAX_CONTENT_CHARACTERS:
        raise InvalidInput(f"A memory is limited to {MAX_CONTENT_CHARACTERS:,} characters. Save the point, or a path.")
    if len(draft.paths) > MAX_PATHS:
        raise InvalidInput(f"A memory can name {MAX_PATHS} paths. Use a glob or a folder.")
    content = redact(storable(draft.content)).strip()
    if not content:
        raise InvalidInput("The memory is empty. Say what to remember.")
    if not content.replace(REDACTED, "").strip():
        raise InvalidInput("secret_content_rejected: nothing is left once secrets are removed. Save where it is kept.")
    return Memory(
        id=new_id("mem"),
        content=content,
        kind=draft.kind,
        scope=draft.scope,
        project_id=draft.project_id if draft.project_id and draft.scope == "project" else EVERYWHERE,
        client=draft.client,
        session_id=draft.session_id,
        created_at=time.time(),
        paths=tuple(dict.fromkeys(clip(redact(storable(path)), 4096) for path in draft.paths)),
        cues=tuple(clip(one_line(redact(storable(cue))), 400) for cue in draft.cues if cue.strip()),
    )
