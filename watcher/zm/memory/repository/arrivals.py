"""Finds the stored memory that each of a checkout's files stands for, and so what that checkout sees."""

from dataclasses import replace
from typing import NamedTuple

from zm.base import clock
from zm.base.ids import derived_id, new_id
from zm.memory.drafts import digest_of, safe
from zm.memory.memories import in_state
from zm.memory.repository.entry import Entry, key_of
from zm.memory.repository.folder import Contents, printed
from zm.memory.repository.record import FileRecord
from zm.memory.repository.storage import MEMORIES
from zm.memory.repository.stranded import stranded_notices
from zm.store.checkout_view import CheckoutView, belongs_in_files
from zm.store.protocol import Memories
from zm.store.records import Memory, View

AUTHOR = "the repository"
FILE_GONE = "Its file is no longer in the checkout."
_CLIENT = "git"
_NAME_ENDING = 11  # Of a name that we chose, this much is the random part and `.md`. The rest quotes the text.


class Filed(NamedTuple):
    memory: Memory  # As the file has it.
    stored: Memory | None


class Comparison(NamedTuple):
    """One checkout's files beside the store."""

    project_id: str
    current: list[Memory]  # The memory files of all the project's checkouts.
    filed: list[Filed]
    problems: tuple[str, ...]


def has_had_file(memory: Memory) -> bool:
    return (memory.source or "").startswith(f"{MEMORIES}/")


def current_in_files(stored: Memories, project_id: str) -> list[Memory]:
    return list(filter(belongs_in_files, stored.newest(View((project_id,), scopes=("team",)), 1 << 40)))


def compare(contents: Contents, stored: Memories, project_id: str, record: FileRecord) -> Comparison:
    """An edited text is a new memory, so a pin or a rule that the user gave the old one does not pass to it."""
    current, filed, problems = current_in_files(stored, project_id), [], list(contents.problems)
    by_key = {key_of(each): each for each in current}
    wanted = {key_of(entry): (safe(name, 4096), entry) for name, entry in reversed(list(contents.entries.items()))}
    for key, (name, entry) in wanted.items():
        known = by_key.get(key)
        if known is None:
            alike = stored.with_digest(digest_of(entry.content), project_id)
            if any(each.state == "current" and not belongs_in_files(each) for each in alike):
                continue  # The user has it already.
            retired = [each for each in alike if belongs_in_files(each) and key_of(each) == key]
            known = max(retired, key=lambda each: each.state_changed_at or 0, default=None)
        if known:
            back = known if known.state == "current" else in_state("current", known)
            labelled = replace(
                back, kind=entry.kind, paths=entry.paths, before=entry.before, until=entry.until, source=name
            )
            labelled = labelled if entry.paths == known.paths else replace(labelled, sketches={})
            filed.append(Filed(labelled, known))
        elif record.is_erased(project_id, entry.content):
            ending = printed(name.rpartition("/")[2][-_NAME_ENDING:])
            problems.append(f"Skipped {MEMORIES}/*{ending}: you have erased its text. Delete the file.")
        else:
            filed.append(Filed(_arrival(stored, project_id, name, entry), None))
    filed.sort(key=lambda each: each.memory.created_at)
    return Comparison(project_id, current, filed, (*stranded_notices(record, current), *problems))


def view_of(comparison: Comparison, record: FileRecord, *, is_global: bool) -> CheckoutView:
    """Besides its own files, a checkout sees those of the user's memories that it could not get from a file."""
    overrides = {each.memory.id: each.memory for each in reversed(comparison.filed) if each.memory != each.stored}
    shown_ids = {each.memory.id for each in comparison.filed}
    for memory in comparison.current:
        if not memory.author and (is_global or memory.id in record.stranded or memory.id in record.shared_on):
            shown_ids.add(memory.id)
    shown_ids -= overrides.keys()
    left_out = tuple(each for each in comparison.current if each.id not in shown_ids)
    return CheckoutView(comparison.project_id, frozenset(shown_ids), left_out, overrides)


def _arrival(stored: Memories, project_id: str, name: str, entry: Entry) -> Memory:
    # Derived, so that `zm boot`, which stores nothing, gives the id that the daemon will.
    memory_id, now = derived_id("mem", f"{project_id} {key_of(entry)}"), clock.now()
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
        before=entry.before,
        until=entry.until,
        source=name,
        gist=digest_of(entry.content.casefold()),
        author=AUTHOR,
    )
