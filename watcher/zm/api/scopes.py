"""From the scopes that a caller names to where a write goes, and what a read covers."""

from collections.abc import Sequence
from typing import NamedTuple

from zm.api.context import Context
from zm.api.services import Attachment
from zm.base.errors import Forbidden, InvalidInput
from zm.base.text import clip
from zm.memory.drafts import home_of
from zm.memory.kinds import PROJECT_SCOPES, SCOPES
from zm.memory.memories import visible_from
from zm.store.records import EVERYWHERE, View


class Target(NamedTuple):
    scope: str
    project_id: str | None
    team: str | None = None


def resolve_scope(context: Context, scope: str, project_id: str | None) -> Target:
    """Takes a scope's name, or its path as in the original protocol, which may name another project or a team."""
    if scope in SCOPES:
        return Target(scope, project_id)
    if scope.startswith("user."):
        return Target("core" if scope.endswith(".core") else "personal", project_id)
    if scope.startswith("team."):
        return Target("team", project_id, scope.split(".")[1] or None)
    if context.services.directory.has_project(scope):
        return Target("project", scope)
    raise InvalidInput(f"{clip(scope, 60)!r} is not a scope. Use one of: {', '.join(SCOPES)}.")


def write_target(context: Context, scope: str, project_id: str | None) -> Target:
    target = resolve_scope(context, scope, project_id)
    if target.scope != "team":
        return target
    return target._replace(
        team=context.services.directory.team_for(context.caller, home_of("team", project_id), target.team)
    )


def default_target(context: Context) -> tuple[Target, str | None]:
    """A project whose default is the team keeps a memory private rather than lose it, and says why."""
    attachment = context.attachment
    try:
        scope = context.services.directory.default_scope(context.caller, attachment)
        return write_target(context, scope, attachment.project_id), None
    except (Forbidden, InvalidInput) as error:
        return Target("project", attachment.project_id), f"It is private, though the default here is team. {error}"


def reach_note(attachment: Attachment, target: Target) -> str | None:
    if (
        target.team
        and attachment.project
        and attachment.project.id == target.project_id
        and not attachment.project.remote
    ):
        return "This project has no git remote. Until it has, teammates get this only in a folder with the same path."
    return None


def view_for(context: Context, scopes: Sequence[str] | None, kinds: Sequence[str] | None = None) -> View:
    attachment = context.attachment
    wanted_kinds = tuple(kinds) if kinds else None
    if not scopes:
        return visible_from(attachment.project_id, kinds)
    if "*" in scopes:
        return View((EVERYWHERE, *context.services.directory.readable_projects()), wanted_kinds)
    targets = [resolve_scope(context, scope, attachment.project_id) for scope in scopes]
    project_ids = {each.project_id for each in targets if each.scope in PROJECT_SCOPES}
    return View((EVERYWHERE, *filter(None, project_ids)), wanted_kinds, tuple(each.scope for each in targets))
