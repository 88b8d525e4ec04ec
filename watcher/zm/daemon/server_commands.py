"""The daemon's side of the commands that concern the team server."""

import os
import time
from contextlib import suppress

from zm.base.errors import InvalidInput, ZmError
from zm.base.settings import Settings
from zm.base.settings_file import change_setting
from zm.base.times import DAY, to_iso
from zm.daemon.calls import Call
from zm.memory.places import locate
from zm.remote.health import Trouble, to_be_repeated
from zm.remote.urls import endpoint_from, is_loopback
from zm.store.records import EVERYWHERE, View
from zm.tools.results import Json

_DAYS_A_REJECTION_IS_SHOWN = 7


@to_be_repeated("zm connect")
def connect(call: Call) -> Json:
    """With `dry_run`, it only checks the server and says what would be uploaded."""
    url, settings = endpoint_from(call.given["url"]), _sound_settings(call)
    if url.startswith("http://") and not is_loopback(url) and not call.given["allow_http"]:
        raise InvalidInput(
            "Over plain http, your token and memories can be read on the way. Use https, or --allow-http."
        )
    version = call.core.syncer.link(settings, url).version()
    call.core.projects.notice_new_remotes()
    kept = [*settings.local_projects, *(name for hint in call.given["keep_local"] for name in _names_for(call, hint))]
    if not call.given["dry_run"]:
        if tuple(kept) != settings.local_projects:  # First, so that nothing slips out.
            change_setting(call.context.paths.config_file, "localProjects", list(dict.fromkeys(kept)))
        change_setting(call.context.paths.config_file, "serverUrl", url)
        call.core.syncer.wake()
    return {
        "url": url,
        "version": version,
        "signed_in": call.core.syncer.logins.place(url) is not None,
        "overridden": call.variables.get("ZM_SERVER_URL", url) != url,
        "upload": _upload(call, settings.model_copy(update={"local_projects": tuple(kept)})),
    }


def disconnect(call: Call) -> Json:
    _sound_settings(call)
    result = logout(call)
    change_setting(call.context.paths.config_file, "serverUrl", None)
    return result


@to_be_repeated("zm login")
def begin_login(call: Call) -> Json:
    from zm.remote import signing_in

    return signing_in.begin(call.core.syncer.link(_sound_settings(call)), call.given["redirect_uri"]).model_dump()


@to_be_repeated("zm login")
def login(call: Call) -> Json:
    from zm.remote import signing_in

    syncer, settings, given = call.core.syncer, _sound_settings(call), call.given
    link = syncer.link(settings)
    if given["token"] is None:
        tokens = signing_in.finish(link, signing_in.Attempt(**given["attempt"]), given["code"])
    else:
        tokens = signing_in.given_token(given["token"])
    identity, replaced = signing_in.identity_of(link, tokens), syncer.logins.tokens(link.url)
    syncer.logins.save(link.url, tokens, given["environment"])
    if (
        replaced and replaced.refresh_token
    ):  # Nothing else holds it, whereas an operator's token may be in use elsewhere.
        with suppress(ZmError):
            signing_in.revoke(link, replaced)
    syncer.adopt(identity, settings)
    return {"url": link.url, "user": identity.user, "teams": identity.teams, "stored_in": syncer.logins.place(link.url)}


def logout(call: Call) -> Json:
    from zm.remote import signing_in

    syncer, is_revoked = call.core.syncer, False
    link = syncer.link(call.loaded.settings)
    with syncer.logins.lock:
        was_signed_in = syncer.logins.place(link.url) is not None
        with suppress(Trouble):
            is_revoked = bool((tokens := syncer.logins.tokens(link.url)) and signing_in.revoke(link, tokens))
        syncer.logins.remove(link.url)
    syncer.wake()
    return {"url": link.url, "was_signed_in": was_signed_in, "revoked": is_revoked}


def project(call: Call) -> Json:
    projects, file, own = call.core.projects, call.context.paths.config_file, call.project()

    def choose(setting: str, names: tuple[str, ...], is_wanted: bool, *, within: bool) -> None:
        listed = projects.named_by(own.id, names, within=within)
        if is_wanted and not listed:
            change_setting(file, setting, [*names, call.place.main_root])
        elif not is_wanted and listed:
            roots = projects.former_roots(own.id)
            for name in listed:
                if os.path.isabs(path := os.path.expanduser(name)) and os.path.realpath(path) not in roots:
                    raise InvalidInput(f"{setting} names {name}, which covers other projects too. Edit it in {file}.")
            change_setting(file, setting, [name for name in names if name not in listed] or None)

    settings = _sound_settings(call)
    if call.given["sync"] is not None:
        choose("localProjects", settings.local_projects, not call.given["sync"], within=True)
    if call.given["default_scope"]:
        choose("teamProjects", settings.team_projects, call.given["default_scope"] == "team", within=False)
    call.core.syncer.wake()
    return describe_project(call, own.id) | {"id": own.id, "name": own.name, "remote": own.remote}


def describe_project(call: Call, project_id: str) -> Json:
    settings, projects = call.context.settings(call.variables).settings, call.core.projects
    return {
        "sync": not projects.named_by(project_id, settings.local_projects, within=True),
        "default_scope": "team" if projects.named_by(project_id, settings.team_projects) else "project",
    }


def describe_server(call: Call) -> Json:
    """For `zm status`."""
    syncer, replica, settings = call.core.syncer, call.core.store.replica, call.loaded.settings
    if not settings.server_url:
        return {"server": None, "outbox": 0}
    syncer.check(settings)
    fault, account = syncer.fault(settings), replica.account()
    server = {
        "url": settings.server_url,
        "state": "ok" if fault is None else fault.state if isinstance(fault, Trouble) else "server-error",
        "detail": fault and str(fault),
        "user": account and account.user,
        "teams": account.teams if account else {},
        "last_sync": syncer.synced_at and to_iso(syncer.synced_at),
        "uploads_turns": settings.upload_turns,
        "rejected": rejections(call),
    }
    return {"server": server, "outbox": replica.count_pending(syncer.open_projects(settings))}


def rejections(call: Call) -> list[Json]:
    recent = call.core.store.replica.rejections(since=time.time() - _DAYS_A_REJECTION_IS_SHOWN * DAY)
    return [each._asdict() | {"at": to_iso(each.at)} for each in recent]


def _sound_settings(call: Call) -> Settings:
    if call.loaded.file_fault:
        raise InvalidInput(f"Fix this first: {call.loaded.file_fault}")
    return call.loaded.settings


def _names_for(call: Call, hint: str) -> list[str]:
    """From a folder, or a project's id or name. Folders outlast an id, which goes when two projects become one."""
    folder, projects = os.path.join(call.folder, os.path.expanduser(hint)), call.core.projects
    if os.path.isdir(folder):
        return [locate(folder).main_root]
    if known := projects.get(hint):
        return projects.roots(known) or [known.id]
    return [projects.place_for_hint(hint).main_root]


def _upload(call: Call, settings: Settings) -> Json:
    stored, allowed = call.core.store.memories, call.core.syncer.open_projects(settings)
    projects = [
        {"id": each.id, "name": each.name, "remote": each.remote, "memories": count, "sync": each.id in allowed}
        for each in call.core.projects.all()
        if (count := stored.count(View((each.id,), scopes=("project",))))
    ]
    return {"everywhere": stored.count(View((EVERYWHERE,))), "projects": projects, "turns": settings.upload_turns}
