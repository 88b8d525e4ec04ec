"""Takes erased memories out of every checkout, and keeps their texts from being read in again."""

from collections import defaultdict
from collections.abc import Sequence

from zm.base.errors import ZmError
from zm.memory.drafts import digest_of
from zm.memory.repository.arrivals import FILE_GONE, has_had_file
from zm.memory.repository.checkouts import Checkouts
from zm.memory.repository.record import FileRecord
from zm.store.checkout_view import belongs_in_files
from zm.store.protocol import Memories
from zm.store.records import EVERYWHERE, Memory

_MOST_NAMED = 3


def other_wordings(memories: Sequence[Memory], stored: Memories, record: FileRecord) -> list[Memory]:
    """Returns what the files of these memories said before, or say on another branch.

    An edit by hand makes a new memory, which only the file's name ties to the old one.
    """
    given = {memory.id: memory for memory in memories if has_had_file(memory)}
    by_file = defaultdict(list)
    for memory in stored.touched() if given else ():  # In the order in which they were stored.
        by_file[memory.project_id, memory.source].append(memory)
    found = {}
    for memory in given.values():
        wordings = by_file[memory.project_id, memory.source]
        if memory.state != "current":  # What the file has said since is another memory.
            wordings = wordings[: next((index for index, each in enumerate(wordings) if each.id == memory.id), 0)]
        if memory.state_reason == FILE_GONE:  # It may be an old wording that was seen late, on an old branch.
            wordings = [each for each in wordings if each.state != "current"]
        found.update({each.id: each for each in wordings})
    for unshared in filter(None, (record.unshared.get(memory.id) for memory in memories)):
        found.update({each.id: each for each in map(stored.get, unshared.wording_ids) if each})
    for memory in memories:
        found.pop(memory.id, None)
    return list(found.values())


def remove_files(
    memories: Sequence[Memory], stored: Memories, checkouts: Checkouts, record: FileRecord, *, only_own: bool
) -> None:
    """A private memory counts too, since it may have been shared once. Raises ZmError after doing all that it can."""
    erased = {memory.id: memory for memory in memories if not (only_own and memory.author)}
    texts_by_project, faults = defaultdict(list), []
    for memory in erased.values():
        shared_in = record.unshared.get(memory.id, memory).project_id
        for project_id in {memory.project_id, shared_in} - {EVERYWHERE}:
            twins = filter(belongs_in_files, stored.with_digest(digest_of(memory.content), project_id))
            if not any(each.state == "current" and each.id not in erased for each in twins):
                texts_by_project[project_id].append(memory.content)
                record.note_erased(project_id, memory.content)
    record.settle(erased)
    for project_id, texts in texts_by_project.items():
        for place in checkouts.with_all_worktrees(project_id):
            folder = checkouts.folder_of(place.root)  # Even where the storage is global.
            for name in folder.names_holding(texts):
                try:
                    folder.remove(name)
                except OSError as error:
                    faults.append(f"{place.root}/{name} ({error.strerror})")
    try:
        for memory in memories:
            record.set_aside.discard(memory.id)
    except OSError as error:
        faults.append(f"{error.filename} ({error.strerror})")
    record.save()
    if faults:
        more = f" and {len(faults) - _MOST_NAMED} more" if len(faults) > _MOST_NAMED else ""
        raise ZmError(f"The erased text is still in {', '.join(faults[:_MOST_NAMED])}{more}. Delete that yourself.")
