"""The filters that every search of the history takes."""

import math
import os

from pydantic import Field

from zm.api.context import Context
from zm.api.requests import Attached, Text
from zm.base.errors import InvalidInput
from zm.clients.table import clients_named
from zm.projects.checkout_paths import paths_in_project
from zm.search.narrowing import Filters
from zm.search.periods import period_named
from zm.sessions.finding import sessions_editing, work_named
from zm.store.records import EVERYWHERE, Work


class HistoryFilters(Attached):
    since: Text | None = Field(None, description="A local date, or an age like 7d.")
    until: Text | None = None
    branch: Text | None = None
    client: Text | None = None
    file: Text | None = Field(None, description="A file or folder that the session edited.")
    all_projects: bool = False


def projects_for(context: Context, request: HistoryFilters) -> list[str]:
    own = context.attachment.project_id or EVERYWHERE
    return context.services.directory.readable_projects() if request.all_projects else [own]


def filters_of(context: Context, request: HistoryFilters, project_ids: list[str]) -> Filters:
    since = period_named(request.since, "since")[0] if request.since else 0
    until = period_named(request.until, "until")[1] if request.until else math.inf
    if since > until:
        raise InvalidInput("The date for since is after that for until. Swap them.")
    session_ids = None
    if (request.branch or request.file) and context.local_core is None:
        raise InvalidInput("The team server knows no session's branch or files. Leave those filters out.")
    if request.branch:
        works = context.core.store.history.work_in(project_ids)
        session_ids = {each.session_id for each in works if each.branch == request.branch}
    if request.file:
        editing = _sessions_editing(context, request.file, project_ids)
        session_ids = editing if session_ids is None else session_ids & editing
    return Filters(since, until, request.client and _client_name(context, request.client), session_ids)


def session_named(context: Context, name: str) -> list[Work]:
    """Returns what it did in each project that may be read, beginning with the caller's."""
    core = context.core

    def is_readable(project_id: str) -> bool:
        project = core.projects.get(project_id)
        return project is not None and not core.consent.is_project_ignored(project)

    return work_named(core.store, name, is_readable, context.attachment.project_id)


def _sessions_editing(context: Context, file: str, project_ids: list[str]) -> set[str]:
    """The path is taken from the caller's folder and, if that finds nothing, as the end of any path."""
    ending = os.path.normpath(file)
    for paths in (paths_in_project([file], context.caller.folder, context.attachment.place), [ending, f"*/{ending}"]):
        if found := sessions_editing(context.core.store, project_ids, paths):
            return {session.session_id for session in found}
    return set()


def _client_name(context: Context, name: str) -> str:
    """A client that hands its conversations over by MCP has whatever name it announced."""
    core = context.local_core
    return name if core and name in core.store.conversations.last_captured() else clients_named([name])[0].name
