"""What has to change in the store for it to say what the files say."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from zm.memory.drafts import digest_of, safe
from zm.memory.ids import derived_id, new_id
from zm.memory.memories import in_state
from zm.memory.repository.entry import Entry, key_of
from zm.memory.repository.storage import MEMORIES
from zm.store.protocol import Memories
from zm.store.records import Memory, View

AUTHOR = "the repository"
_CLIENT = "git"


class Changes(NamedTuple):
    added: list[Memory]
    changed: list[Memory]


def belongs_in_files(memory: Memory) -> bool:
    """It is shared, and not through a team server."""
    return memory.scope == "team" and memory.team is None


def has_had_file(memory: Memory) -> bool:
    return (memory.source or "").startswith(f"{MEMORIES}/")


def current_in_files(stored: Memories, project_id: str) -> list[Memory]:
    return list(filter(belongs_in_files, stored.newest(View((project_id,), scopes=("team",)), 1 << 40)))


def made_private(memory: Memory) -> Memory:
    return replace(memory, scope="project", source=None)


def changes_for(entries: Mapping[str, Entry], stored: Memories, project_id: str) -> Changes:
    """An edited text is a new memory, so a pin or a rule that the user gave the old one does not pass to it."""
    current, changes = current_in_files(stored, project_id), Changes([], [])
    by_key = {key_of(each): each for each in current}
    wanted = {key_of(entry): (safe(name, 4096), entry) for name, entry in reversed(list(entries.items()))}
    for key, (name, entry) in wanted.items():
        known = by_key.get(key)
        if known is None:
            alike = stored.with_digest(digest_of(entry.content), project_id)
            if any(each.state == "current" and not belongs_in_files(each) for each in alike):
                continue  # The user has it already.
            known = next((each for each in alike if belongs_in_files(each) and key_of(each) == key), None)
        if known is None:
            changes.added.append(_arrival(stored, project_id, name, entry))
            continue
        back = known if known.state == "current" else in_state("current", known)
        if (now := replace(back, kind=entry.kind, paths=entry.paths, source=name, sketches={})) != known:
            changes.changed.append(now)
    gone = [each for each in current if has_had_file(each) and key_of(each) not in wanted]
    changes.changed.extend(in_state("forgotten", each, "Its file is no longer in the checkout.") for each in gone)
    changes.added.sort(key=lambda memory: memory.created_at)
    return changes


def _arrival(stored: Memories, project_id: str, name: str, entry: Entry) -> Memory:
    # Derived, so that `zm boot`, which stores nothing, gives the id that the daemon will.
    memory_id, now = derived_id("mem", f"{project_id} {key_of(entry)}"), time.time()
    return Memory(
        id=new_id("mem") if stored.get(memory_id) else memory_id,
        content=entry.content,
        kind=entry.kind,
        scope="team",
        project_id=project_id,
        client=_CLIENT,
        session_id=None,
        created_at=min(entry.created_at or now, now),
        paths=entry.paths,
        cues=entry.cues,
        source=name,
        gist=digest_of(entry.content.casefold()),
        author=AUTHOR,
    )
