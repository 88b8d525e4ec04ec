"""Moves everything to another machine, and joins what was recorded under another folder or remote."""

import os
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.operation import Needs, operation
from zm.api.operations.capturing import FromShell
from zm.api.requests import Text
from zm.api.results import Json
from zm.base.errors import Conflict, Forbidden, NotFound
from zm.base.files import is_within
from zm.base.text import clip
from zm.capture.transcripts import oldest_first
from zm.projects.places import locate, remotes_of
from zm.projects.remotes import is_network_url, resolve_remote
from zm.store.records import Project, View
from zm.upkeep.moving.exporting import Exporter, Place
from zm.upkeep.moving.merging import Merger


class ExportPage(BaseModel):
    start: tuple[int, int] = (0, 0)


@operation(needs=Needs.TURNS, in_project=False)
def export_page(context: Context, request: ExportPage) -> Json:
    core = context.core
    exporter = Exporter(core.store, core.projects, core.services.directory.readable_projects())
    lines, following = exporter.page(Place(*request.start))
    return {"lines": lines, "next": following and list(following)}


class ImportAll(BaseModel):
    path: Text
    name: Text  # As the user knows the file.
    dry_run: bool = False


@operation(in_project=False)
def import_all(context: Context, request: ImportAll) -> Json:
    core, file = context.core, Path(request.path)

    def is_refused(project: Project) -> bool:
        return any(core.consent.is_refused(locate(root)) for root in core.projects.roots(project))

    core.projects.notice_new_remotes()
    merger = Merger(core.store, core.projects, is_refused, core.consent.is_project_ignored)
    counts = merger.check(file, request.name, partial(context.report, "Checking"))
    if not request.dry_run:
        merger.merge(file, request.name, partial(context.report, "Importing"))
        core.cache.drop_all()
        core.embedder.wake()
        counts = merger.added
    homeless = [each for each in core.projects.all() if not (each.remote or core.projects.roots(each))]
    return {
        "imported": counts["memory"],
        "turns": counts["turn"],
        "projects": counts["project"],
        "standing_rules": counts["rule"],
        "left_out": sorted(merger.left_out),
        "to_adopt": [next(iter(core.projects.other_names(each.id)), each.id) for each in homeless],
        "errors": [],
        "dry_run": request.dry_run,
    }


class AdoptProject(FromShell):
    name: Text


@operation(needs=Needs.TURNS)
def adopt_project(context: Context, request: AdoptProject) -> Json:
    core, own = context.core, context.project
    core.sources.note_environment(request.environment)
    name, other = _named(context, request.name)
    is_folder, transcripts = os.path.isabs(name), oldest_first(core.sources.all())
    places = [locate(each) for each in [*([name] if is_folder else []), *(core.projects.roots(other) if other else [])]]
    if is_folder and name != context.place.root and is_within(context.place.root, name):
        raise Conflict(f"{name} holds this project, and perhaps others. Name the project's own former folder.")
    if other != own and any(map(core.consent.is_refused, places)):
        raise Forbidden(f"You have refused capture for {name}, and that would then cover this project too.")
    earlier = core.backfill.begun_in(transcripts, name)
    if not (other or earlier or name in remotes_of(context.place).values()):
        raise NotFound(f"Nothing was recorded under {clip(name, 200)}. Give the folder or remote as it was then.")
    joins = other is not None and other.id != own.id
    counts = {
        "memories": core.store.memories.count(View((other.id,))) if other and joins else 0,
        "sessions": len(core.store.history.work_in([other.id])) if other and joins else 0,
    }
    if other != own or is_folder:
        core.projects.join(own, name, other if joins else None)
    is_captured = core.consent.verdict(context.place).capture
    report = core.backfill.run(earlier if is_captured else {}, partial(context.report, "Reading transcripts"))
    core.learning.note_turns([])
    core.cache.drop_all()
    counts["sessions"] += len(report.sessions)
    return {"project": own.name, "adopted": name, **counts, "unread": 0 if is_captured else len(earlier)}


def _named(context: Context, given: str) -> tuple[str, Project | None]:
    """Returns the folder or the remote, and the project that is recorded under it."""
    projects, remotes = context.core.projects, remotes_of(context.place)
    path = os.path.realpath(os.path.join(context.caller.folder, os.path.expanduser(given)))
    if os.path.isdir(path):
        place = locate(path)
        return place.main_root, projects.get(projects.find(place).id) or projects.known_as(path)
    if given in remotes or is_network_url(given):
        remote = remotes.get(given) or resolve_remote(given)
        return remote, projects.known_as(remote)
    if (known := projects.get(given)) or (known := projects.known_as(given.lower().removesuffix(".git"))):
        return known.remote or next(iter([*projects.roots(known), *projects.other_names(known.id)]), known.id), known
    typed = os.path.abspath(os.path.join(context.caller.folder, os.path.expanduser(given)))
    return (typed, known) if (known := projects.known_as(typed)) else (path, projects.known_as(path))
