"""Connects to a team server, and chooses what one project does there."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.operation import operation
from zm.api.operations.signing_in import logout
from zm.api.requests import NoArguments
from zm.api.results import Json
from zm.api.sync_state import choice_key, describe_project, describe_upload, is_another_account, sound_settings
from zm.base.errors import InvalidInput
from zm.base.settings_file import change_list, change_setting
from zm.projects.places import locate
from zm.sync.choices import account_key
from zm.sync.health import Trouble, to_be_repeated
from zm.sync.urls import endpoint_from, is_loopback

if TYPE_CHECKING:
    pass


class Connect(BaseModel):
    url: str
    keep_local: list[str] = []
    allow_http: bool = False
    dry_run: bool = False


@operation(in_project=False)
@to_be_repeated("zm connect")
def connect(context: Context, request: Connect) -> Json:
    """With `dry_run`, it only checks the server and says what would be uploaded."""
    from zm.sync.exchange import identify

    syncer, file = context.core.syncer, context.paths.config_file
    url, settings = endpoint_from(request.url), sound_settings(context)
    if url.startswith("http://") and not is_loopback(url) and not request.allow_http:
        raise InvalidInput(
            "Over plain http, your token and memories can be read on the way. Use https, or --allow-http."
        )
    link, identity = syncer.link(settings, url), None
    version = link.version()
    with suppress(Trouble):
        identity = identify(link) if syncer.logins.place(url) else None
    context.core.projects.notice_new_remotes()
    kept = [name for hint in request.keep_local for name in _names_for(context, hint)]
    settings = settings.model_copy(update={"local_projects": (*settings.local_projects, *kept)})
    stops_turns = bool(identity and settings.upload_turns and is_another_account(context, identity))
    if not request.dry_run:  # The URL comes last, so that nothing slips out.
        change_list(file, "localProjects", lambda names: [*names, *kept])
        change_setting(file, "serverUrl", url)
        syncer.wake()
    choice = syncer.uploads.choice(account_key(identity.server_id, identity.user) if identity else url)
    return {
        "url": url,
        "version": version,
        "signed_in": identity is not None,
        "overridden": context.caller.variables.get("ZM_SERVER_URL", url) != url,
        "upload": describe_upload(context, settings, choice) | ({"turns": False} if stops_turns else {}),
    }


@operation(in_project=False)
def disconnect(context: Context, request: NoArguments) -> Json:
    settings, uploads = sound_settings(context), context.core.syncer.uploads
    chosen_for = choice_key(context, settings)
    result = logout(context, request)
    change_setting(context.paths.config_file, "serverUrl", None)
    for key in filter(None, {chosen_for, uploads.account_key()}):
        uploads.take_choice(key)
    return result


class ConfigureProject(BaseModel):
    sync: bool | None = None
    default_scope: Literal["project", "team"] | None = None


@operation()
def configure_project(context: Context, request: ConfigureProject) -> Json:
    projects, uploads, own = context.core.projects, context.core.syncer.uploads, context.project
    file = context.paths.config_file

    def set_listed(setting: str, is_wanted: bool, *, within: bool) -> None:
        def changed(names: tuple[str, ...]) -> list[str]:
            listed = projects.named_by(own.id, names, within=within)
            if is_wanted:
                return [*names] if listed else [*names, context.place.main_root]
            roots = projects.former_roots(own.id)
            for name in listed:
                if os.path.isabs(path := os.path.expanduser(name)) and os.path.realpath(path) not in roots:
                    raise InvalidInput(f"{setting} names {name}, which covers other projects too. Edit it in {file}.")
            return [name for name in names if name not in listed]

        change_list(file, setting, changed)

    settings = sound_settings(context)
    if request.sync:
        is_denied = context.core.consent.is_project_denied(own)
        if fault := context.core.consent.fault:  # Every project counts as denied meanwhile.
            raise InvalidInput(f"Fix this first: {fault}")
        if key := choice_key(context, settings):
            with uploads.choosing(key, settings) as choice:
                set_listed("localProjects", is_wanted=False, within=True)
                choice.projects.add(own.id)
                choice.despite_denial |= {own.id} if is_denied else set()
        else:
            set_listed("localProjects", is_wanted=False, within=True)
    elif request.sync is not None:
        set_listed("localProjects", is_wanted=True, within=True)
        uploads.unchoose_everywhere(own.id)
    if request.default_scope:
        set_listed("teamProjects", is_wanted=request.default_scope == "team", within=False)
    context.core.syncer.wake()
    return describe_project(context, own.id) | {"id": own.id, "name": own.name, "remote": own.remote}


def _names_for(context: Context, hint: str) -> list[str]:
    """Turns a folder, or a project's id or name, into folders. These outlast an id, which goes when projects merge."""
    folder, projects = os.path.join(context.caller.folder, os.path.expanduser(hint)), context.core.projects
    if os.path.isdir(folder):
        return [locate(folder).main_root]
    if known := projects.get(hint):
        return projects.roots(known) or [known.id]
    return [projects.place_for_hint(hint).main_root]
