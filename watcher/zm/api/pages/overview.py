"""The first page: activity, usefulness, health and consent."""

import time

from zm.api.operations.status import status
from zm.api.pages.scope import ViewerScope
from zm.api.results import Json
from zm.base.times import DAY
from zm.clients.table import title_of
from zm.projects.places import locate
from zm.store.records import Project

DAYS = 30


def overview(survey: ViewerScope, _query: Json) -> Json:
    health = status(survey.call)
    core, now = survey.core, time.time()
    since = now - DAYS * DAY
    browsing, counts = core.store.browsing, core.store.browsing.count_by_project()
    projects = [_project(survey, project) | {"memories": counts.get(project.id, 0)} for project in core.projects.all()]
    return {
        "days": DAYS,
        "memories": sum(counts.get(home, 0) for home in survey.homes),
        "activity": [
            (title_of(client), min(at, now)) for client, at in browsing.session_times(survey.project_ids, since)
        ],
        "tokens": browsing.tokens_injected(since),
        "usefulness": browsing.usefulness(since)._asdict(),
        "health": health,
        "projects": sorted(projects, key=lambda each: (-each["memories"], each["name"].lower())),
    }


def _project(survey: ViewerScope, project: Project) -> Json:
    folder = survey.folder_of(project.id)
    verdict = survey.core.consent.verdict(locate(folder)) if folder else None
    return {
        "id": project.id,
        "name": project.name,
        "folder": folder,
        "remote": project.remote,
        "capture": bool(verdict and verdict.capture),
        "marker": verdict and verdict.marker,
    }
