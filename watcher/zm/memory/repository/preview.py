"""A checkout's memory files laid over what is stored, for a reader that may not write."""

from collections.abc import Sequence
from typing import NamedTuple

from zm.memory.places import Place
from zm.memory.repository.arrivals import changes_for
from zm.memory.repository.folder import NOTHING, MemoryFolder
from zm.memory.repository.storage import chosen_storage, uses_files
from zm.store.protocol import Memories
from zm.store.records import Memory


class Preview(NamedTuple):
    memories: list[Memory]
    gone_ids: set[str]
    growth: int
    problems: tuple[str, ...]


def preview(listed: Sequence[Memory], stored: Memories, place: Place, project_id: str) -> Preview:
    contents = MemoryFolder(place.root).contents() if uses_files(place) else NOTHING
    added, changed = changes_for(contents.entries, stored, project_id)
    if chosen_storage(place) == "global":  # The user's own will become private.
        changed = [each for each in changed if each.author]
    gone_ids = {each.id for each in changed if each.state != "current"}
    updated = {each.id: each for each in changed}
    back = [each for each in changed if (before := stored.get(each.id)) and before.state != "current"]
    kept = [updated.get(each.id, each) for each in listed if each.id not in gone_ids]
    new = [*reversed(added), *back]
    return Preview([*new, *kept], gone_ids, len(new) - len(gone_ids), contents.problems)
