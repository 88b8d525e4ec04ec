"""Whether something that arrives in bulk or unasked is known already, or was put away before."""

from zm.base import clock
from zm.memory.drafts import digest_of
from zm.memory.kinds import LOOP_KINDS
from zm.store.protocol import MemoryStore
from zm.store.records import EVERYWHERE, Memory


def can_fold(memory: Memory, known: Memory) -> bool:
    """Returns whether a new memory can be merged into a known one that has the same text."""
    is_loop, known_is_loop = memory.kind in LOOP_KINDS, known.kind in LOOP_KINDS
    is_same_place = (known.scope, known.project_id, known.team) == (memory.scope, memory.project_id, memory.team)
    return known.state == "current" and is_same_place and is_loop == known_is_loop


def bar(store: MemoryStore, memory: Memory) -> None:
    """Keeps this text from being taken in where it was, though its row is about to leave."""
    for key in _bars(memory, memory.project_id):
        store.journal.set_note(key, clock.now())


def was_barred_unredacted(store: MemoryStore, as_written: str, project_id: str) -> bool:
    """Returns whether the text was erased before the rules knew its secret. A scrub cannot update such a bar."""
    digests = {digest_of(as_written), digest_of(as_written.casefold())}
    return any(store.journal.note(f"barred {home} {each}") for home in (EVERYWHERE, project_id) for each in digests)


def is_known(
    store: MemoryStore,
    memory: Memory,
    project_id: str | None,
    *,
    said_at: float | None = None,
    spares_history: bool = False,
) -> bool:
    """Ignores scope and heading. What a person said counts as new if they said it after it was put away.

    With `spares_history`, only a text that was put away after this memory was made keeps it out.
    """
    digest, homes = digest_of(memory.content), {EVERYWHERE, memory.project_id, project_id or EVERYWHERE}
    put_away_at = [store.journal.note(key) for home in homes for key in _bars(memory, home)]
    if spares_history and any(at is not None and memory.created_at <= at for at in put_away_at):
        return True
    for known in store.memories.alike(digest, memory.gist, list(homes)):
        is_same_text = digest_of(known.content) == digest
        if known.state == "current" and not (spares_history and memory.state != "current"):
            # A file may hold the same text for another scope. A person who says it again means the same thing.
            if said_at is not None or (is_same_text and can_fold(memory, known)):
                return True
        elif known.state == "candidate":
            put_away_at.append(clock.now() if memory.state == "candidate" or is_same_text else None)
        elif is_same_text or not _lives_on(store, known):
            put_away_at.append(known.state_changed_at)
    said_at = max(memory.created_at, memory.state_changed_at or 0) + 1 if spares_history else said_at
    return any(at is not None and (said_at is None or said_at <= at) for at in put_away_at)


def _lives_on(store: MemoryStore, retired: Memory) -> bool:
    """Returns whether the memory only gave way to the same point under another heading."""
    successor = store.memories.get(retired.superseded_by) if retired.superseded_by else None
    return successor is not None and successor.gist == retired.gist


def _bars(memory: Memory, home: str) -> set[str]:
    return {f"barred {home} {key}" for key in (digest_of(memory.content), memory.gist)}
