"""Shows a checkout's memory files to a reader that may not write."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from zm.base.paths import find_paths
from zm.memory.places import Place
from zm.memory.projects import ProjectRegistry
from zm.memory.repository.arrivals import compare, view_of
from zm.memory.repository.checkouts import Checkouts
from zm.memory.repository.folder import NOTHING, MemoryFolder
from zm.memory.repository.record import FileRecord
from zm.memory.repository.storage import chosen_storage, uses_files
from zm.memory.repository.stranded import check_stranded
from zm.store.checkout_view import all_checkouts, set_view
from zm.store.protocol import Memories
from zm.store.records import Memory


def show_checkout(stored: Memories, projects: ProjectRegistry, place: Place, data_folder: Path) -> tuple[str, ...]:
    """Has the caller's queries see the files as the daemon would index them. Returns any problems, as sentences."""
    checkouts, record, project_id = Checkouts(projects), FileRecord(data_folder), projects.find(place).id
    with all_checkouts():
        record.notice_departures(checkouts.roots_ever(project_id))
        contents = checkouts.contents(place)
        comparison = compare(contents, stored, project_id, record)
        if record.stranded:
            record.settle(each.memory.id for each in comparison.filed)
            check_stranded(record, comparison.current, place)
            comparison = compare(contents, stored, project_id, record)
    set_view(view_of(comparison, record, is_global=chosen_storage(place) == "global"))
    return comparison.problems


class Preview(NamedTuple):
    memories: list[Memory]
    gone_ids: set[str]
    growth: int
    problems: tuple[str, ...]


def preview(listed: Sequence[Memory], stored: Memories, place: Place, project_id: str) -> Preview:
    """Lays the files over a list of stored memories, for a reader that does not go by a view."""
    contents = MemoryFolder(place.root).contents() if uses_files(place) else NOTHING
    record = FileRecord(find_paths().data)
    comparison = compare(contents, stored, project_id, record)
    view = view_of(comparison, record, is_global=chosen_storage(place) == "global")
    memories = [*view.overrides.values(), *(each for each in listed if not view.hides(each))]
    gone_ids = {each.id for each in view.left_out} - view.overrides.keys()
    return Preview(memories, gone_ids, len(view.overrides) - len(view.left_out), comparison.problems)
