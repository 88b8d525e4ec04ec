"""Erases, scrubs and backs up."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.history.describing import Described
from zm.api.operation import Needs, operation
from zm.api.operations.receipts import named_session
from zm.api.requests import NoArguments
from zm.api.results import Json
from zm.api.sync_state import unsent_withdrawals
from zm.base import clock
from zm.base.errors import InvalidInput, NotFound
from zm.base.ids import checked_memory_id
from zm.base.redaction import redact
from zm.base.times import to_local_iso
from zm.capture.transcripts import oldest_first
from zm.install.layout import briefing_files
from zm.install.record import lost_projects
from zm.memory.repository.entry import LARGEST_BYTES
from zm.memory.repository.storage import MEMORIES
from zm.projects.places import locate
from zm.search.periods import period_named
from zm.sessions.finding import Found
from zm.store.backups import all_copies
from zm.store.copies import has_memory
from zm.store.records import Erasure
from zm.store.team.access import Member
from zm.upkeep.scrubbing import notes_on_damaged_copies
from zm.upkeep.secret_search import SecretSearch

_MOST_NAMED = 20
_LEFT_OVER = {
    "damaged_copies": "{}",
    "unsent": "{}",
    "earlier_versions": "It had replaced another memory, which stays. `zm forget --erase {}` erases that one.",
    "later_versions": "The memory that replaced it stays. `zm forget --erase {}` erases that one.",
    "quoted_in_memories": "Another memory has some of the same words. `zm forget --erase {}` erases that one.",
    "lost_projects": "{} is gone. If it was moved, its rule file with the briefing may hold it too.",
}


class Erase(BaseModel):
    """Names one of the three. It works in an ignored project too, since it only takes away."""

    memory_id: str | None = None
    session_id: str | None = None
    project: str | None = None


@operation(needs=Needs.TURNS, in_project=False)
def erase(context: Context, request: Erase) -> Json:
    core = context.core
    if request.memory_id:
        erasure = Erasure("id", _known_memory(context, request.memory_id), clock.now())
    elif request.session_id:
        erasure = Erasure("session_id", _known_session(context, request.session_id), clock.now())
    elif request.project:
        erasure = Erasure("project_id", _known_project(context, request.project), clock.now())
    else:
        raise InvalidInput("Name a memory, a session or a project.")
    successors = core.store.erasing.successors()
    try:
        memories, erased, finished = core.eraser.erase(erasure)
    finally:
        core.housekeeping.wake()  # For a new backup.
    gone = {memory.id for memory in memories}
    earlier = [old for old, heir in successors.items() if heir in gone and old not in gone]
    later = [heir for old, heir in successors.items() if old in gone and core.store.memories.get(heir)]
    quoting = core.store.erasing.memories_quoting([memory.content for memory in memories])
    result: Json = {
        "memory_id" if erasure.field == "id" else erasure.field: erasure.value,
        "erased": True,
        **erased._asdict(),
        "quotations": finished.quotations,
        "cleaned_copies": list(map(str, finished.copies.files)),
        "damaged_copies": finished.notes_on_damaged_copies(),
        "earlier_versions": earlier[:_MOST_NAMED],
        "later_versions": list(dict.fromkeys(later))[:_MOST_NAMED],
        "quoted_in_memories": [each for each in quoting if each not in earlier + later][:_MOST_NAMED],
        "unsent": unsent_withdrawals(context),
        "lost_projects": lost_projects(each for each, _ in briefing_files(context.paths)),
    }
    return result | {"left_over": [line.format(each) for field, line in _LEFT_OVER.items() for each in result[field]]}


class EraseOld(BaseModel):
    before: str
    dry_run: bool = False


@operation(needs=Needs.TURNS, in_project=False)
def erase_old(context: Context, request: EraseOld) -> Json:
    core = context.core
    before, project = period_named(request.before, "before")[0], core.projects.find(context.place)
    old = core.store.history.sessions_before(before, project.id)
    works = [each for each in core.store.history.work_in([project.id]) if each.session_id in old]
    result = {
        "before": to_local_iso(before),
        "sessions": len(old),
        "turns": sum(old.values()),
        "latest": [Described(context).session(Found(each)) for each in works[:5]] if request.dry_run else [],
        "dry_run": request.dry_run,
        "erased": not request.dry_run,
    }
    if request.dry_run or not old:
        return result | {"damaged_copies": [], "unsent": []}
    try:
        finished = core.eraser.erase_sessions(old).finished
    finally:
        core.housekeeping.wake()
    return result | {"damaged_copies": finished.notes_on_damaged_copies(), "unsent": unsent_withdrawals(context)}


class Scrub(BaseModel):
    dry_run: bool = False


@operation(in_project=False)
def scrub(context: Context, request: Scrub) -> Json:
    core, dry_run = context.core, request.dry_run
    rows, files, copies = core.scrubber.preview() if dry_run else core.scrubber.scrub()
    return {
        "changed": rows.total() + len(files) + len(copies.files),
        "dry_run": dry_run,
        "rows": dict(rows),
        "files": list(map(str, [*copies.files, *files])),
        "damaged_copies": [*notes_on_damaged_copies(copies), *copies.failures],
        "transcripts": _transcripts_with_secrets(context),
        "memory_files": _memory_files_with_secrets(context),
    }


@operation(in_project=False)
def back_up(context: Context, request: NoArguments) -> Json:
    return {"backup": str(context.core.backups.make("manual"))}


def _transcripts_with_secrets(context: Context) -> list[str]:
    core, found = context.core, []
    search = SecretSearch(core.consent, context.machine.foreground.give_way)
    transcripts = oldest_first(source for source in core.sources.all() if not source.form.is_mirror)
    for done, (path, form) in enumerate(transcripts.items()):
        context.report("Searching the clients' transcripts", done, len(transcripts))
        with suppress(OSError):
            if search.is_found_in(path, form, core.tailer.bare.origin(path, form)):
                found.append(path)
    return found


def _memory_files_with_secrets(context: Context) -> list[str]:
    """Memory files belong to their repositories, and are probably committed, so they are named and not changed."""
    core, found = context.core, set()
    for project in core.projects.all():
        for root in () if core.consent.is_project_ignored(project) else core.projects.roots(project):
            for file in Path(root, MEMORIES).rglob("*.md"):
                with suppress(OSError):
                    if file.is_file() and not file.is_symlink() and file.stat().st_size <= LARGEST_BYTES:
                        text = file.read_text(errors="replace")
                        found.update([str(file)] if redact(text) != text else [])
    return sorted(found)


def _known_memory(context: Context, typed: str) -> str:
    """After a restore with --exact, a memory may be left only in the store that was set aside."""
    core, memory_id = context.core, checked_memory_id(typed)
    if core.store.memories.get(memory_id) is None and any(
        has_memory(file, memory_id) for file in all_copies(context.paths)
    ):
        return memory_id
    memory = core.memories.get(memory_id)
    if account := core.store.replica.account():  # The server decides; this spares erasing it here in vain.
        Member(account.user, account.teams).check_erase(memory)
    return memory.id


def _known_session(context: Context, session_id: str) -> str:
    has_memories = context.core.store.erasing.memories_in(Erasure("session_id", session_id, clock.now()))
    return session_id if has_memories else named_session(context, session_id).session_id


def _known_project(context: Context, hint: str) -> str:
    """Finds a project by its folder, id or name. The folder may be gone."""
    projects = context.core.projects
    folder = os.path.abspath(os.path.join(context.caller.folder, hint))
    named = [each for each in projects.all() if hint in (each.id, each.name) and not os.path.isdir(folder)]
    project = named[0] if len(named) == 1 else projects.find(locate(folder))
    # A mistyped name must not stand for the repository around it.
    is_exact = len(named) == 1 or os.path.isdir(folder) or folder in projects.roots(project)
    if not is_exact or projects.get(project.id) is None:
        raise NotFound(f"No one project is known as {hint!r}. Give its folder, or the id from `zm status --json`.")
    return project.id
