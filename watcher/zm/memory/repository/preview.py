"""Shows a checkout's memory files to a reader that may not write."""

from pathlib import Path

from zm.memory.repository.arrivals import compare, view_of
from zm.memory.repository.checkouts import Checkouts
from zm.memory.repository.record import FileRecord
from zm.memory.repository.storage import chosen_storage
from zm.memory.repository.stranded import check_stranded
from zm.projects.places import Place
from zm.projects.registry import ProjectRegistry
from zm.store.checkout_view import all_checkouts, set_view
from zm.store.protocol import Memories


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
