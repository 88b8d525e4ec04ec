"""The first page: activity, usefulness, health and consent."""

from zm.api.context import Context
from zm.api.operation import operation
from zm.api.operations.status import Status, status
from zm.api.pages.scope import ProjectQuery, ViewerScope
from zm.api.results import Json
from zm.base import clock
from zm.base.times import DAY
from zm.clients.table import title_of
from zm.projects.places import locate
from zm.store.records import Project

DAYS = 30


@operation(in_project=False)
def overview_page(context: Context, request: ProjectQuery) -> Json:
    scope = ViewerScope(context, request.project)
    health = status(context, Status())
    core, now = scope.core, clock.now()
    since = now - DAYS * DAY
    browsing, counts = core.store.browsing, core.store.browsing.count_by_project()
    projects = [
        _project(scope, project) | {"memories": counts.get(project.id, 0)}
        for project in core.projects.all()
        if request.project in ("", project.id)
    ]
    return {
        "days": DAYS,
        "memories": sum(counts.get(home, 0) for home in scope.chosen_homes),
        "turns": browsing.count_turns(scope.chosen),
        "activity": [(title_of(client), min(at, now)) for client, at in browsing.session_times(scope.chosen, since)],
        "tokens": browsing.tokens_injected(scope.chosen, since),
        "usefulness": browsing.usefulness(scope.chosen, since)._asdict(),
        "health": health,
        "projects": sorted(projects, key=lambda each: (-each["memories"], each["name"].lower())),
    }


def _project(scope: ViewerScope, project: Project) -> Json:
    folder = scope.folder_of(project.id)
    verdict = scope.core.consent.verdict(locate(folder)) if folder else None
    return {
        "id": project.id,
        "name": project.name,
        "folder": folder,
        "remote": project.remote,
        "capture": bool(verdict and verdict.capture),
        "marker": verdict and verdict.marker,
    }
