"""The daemon's side of the commands that concern the team server."""

import os
import time
from contextlib import suppress

from zm.api.calls import Call
from zm.api.operations.choosing import choice_key, describe_upload, is_another_account, sign_in_and_choose, unchoose
from zm.api.results import Json
from zm.base.errors import InvalidInput
from zm.base.settings import Settings
from zm.base.settings_file import change_list, change_setting
from zm.base.times import DAY, to_iso
from zm.projects.places import locate
from zm.sync.choices import Choice, account_key
from zm.sync.health import Trouble, to_be_repeated
from zm.sync.urls import endpoint_from, is_loopback

_DAYS_A_REJECTION_IS_SHOWN = 7
_STILL_WIPING = "The team server has yet to wipe erased text from its files. It does so once no backup is reading them."
_SWITCHES = ("all_projects", "personal")


@to_be_repeated("zm connect")
def connect(call: Call) -> Json:
    """With `dry_run`, it only checks the server and says what would be uploaded."""
    from zm.sync.exchange import identify

    syncer, file = call.core.syncer, call.context.paths.config_file
    url, settings = endpoint_from(call.given["url"]), _sound_settings(call)
    if url.startswith("http://") and not is_loopback(url) and not call.given["allow_http"]:
        raise InvalidInput(
            "Over plain http, your token and memories can be read on the way. Use https, or --allow-http."
        )
    link, identity = syncer.link(settings, url), None
    version = link.version()
    with suppress(Trouble):
        identity = identify(link) if syncer.logins.place(url) else None
    call.core.projects.notice_new_remotes()
    kept = [name for hint in call.given["keep_local"] for name in _names_for(call, hint)]
    settings = settings.model_copy(update={"local_projects": (*settings.local_projects, *kept)})
    stops_turns = bool(identity and settings.upload_turns and is_another_account(call, identity))
    if not call.given["dry_run"]:  # The URL comes last, so that nothing slips out.
        change_list(file, "localProjects", lambda names: [*names, *kept])
        if stops_turns:
            change_setting(file, "uploadTurns", None)
        change_setting(file, "serverUrl", url)
        syncer.wake()
    choice = syncer.uploads.choice(account_key(identity.server_id, identity.user) if identity else url)
    return {
        "url": url,
        "version": version,
        "signed_in": identity is not None,
        "overridden": call.variables.get("ZM_SERVER_URL", url) != url,
        "upload": describe_upload(call, settings, choice) | ({"turns": False} if stops_turns else {}),
    }


def disconnect(call: Call) -> Json:
    settings, uploads = _sound_settings(call), call.core.syncer.uploads
    chosen_for = choice_key(call, settings)
    result = logout(call)
    change_setting(call.context.paths.config_file, "serverUrl", None)
    for key in filter(None, {chosen_for, uploads.account_key()}):
        uploads.take_choice(key)
    return result


@to_be_repeated("zm login")
def begin_login(call: Call) -> Json:
    from zm.sync import signing_in

    return signing_in.begin(call.core.syncer.link(_sound_settings(call)), call.given["redirect_uri"]).model_dump()


@to_be_repeated("zm login")
def login(call: Call) -> Json:
    """With neither a token nor a browser's code, it changes what is chosen under the sign-in that is there."""
    syncer, settings, given = call.core.syncer, _sound_settings(call), call.given
    link, switches = syncer.link(settings), {name: given[name] for name in _SWITCHES if given[name] is not None}
    syncer.uploads.carry_over(settings)
    has_proof = given["token"] is not None or "attempt" in given
    if not has_proof and not any(switches.values()) and not given["yes"]:
        return unchoose(call, link, settings, list(switches))
    with syncer.paused():  # Or the new token would be used under the choices that are about to change.
        return sign_in_and_choose(call, link, settings, switches, has_proof=has_proof)


def logout(call: Call) -> Json:
    from zm.sync import signing_in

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
    projects, uploads, own = call.core.projects, call.core.syncer.uploads, call.project()
    file = call.context.paths.config_file

    def set_listed(setting: str, is_wanted: bool, *, within: bool) -> None:
        def changed(names: tuple[str, ...]) -> list[str]:
            listed = projects.named_by(own.id, names, within=within)
            if is_wanted:
                return [*names] if listed else [*names, call.place.main_root]
            roots = projects.former_roots(own.id)
            for name in listed:
                if os.path.isabs(path := os.path.expanduser(name)) and os.path.realpath(path) not in roots:
                    raise InvalidInput(f"{setting} names {name}, which covers other projects too. Edit it in {file}.")
            return [name for name in names if name not in listed]

        change_list(file, setting, changed)

    settings = _sound_settings(call)
    if call.given["sync"]:
        is_denied = call.core.consent.is_project_denied(own)
        if fault := call.core.consent.fault:  # Every project counts as denied meanwhile.
            raise InvalidInput(f"Fix this first: {fault}")
        if key := choice_key(call, settings):
            with uploads.choosing(key, settings) as choice:
                set_listed("localProjects", is_wanted=False, within=True)
                choice.projects.add(own.id)
                choice.despite_denial |= {own.id} if is_denied else set()
        else:
            set_listed("localProjects", is_wanted=False, within=True)
    elif call.given["sync"] is not None:
        set_listed("localProjects", is_wanted=True, within=True)
        uploads.unchoose_everywhere(own.id)
    if call.given["default_scope"]:
        set_listed("teamProjects", is_wanted=call.given["default_scope"] == "team", within=False)
    call.core.syncer.wake()
    return describe_project(call, own.id) | {"id": own.id, "name": own.name, "remote": own.remote}


def describe_project(call: Call, project_id: str) -> Json:
    settings, projects = call.context.settings(call.variables).settings, call.core.projects
    uploads, key = call.core.syncer.uploads, choice_key(call, settings)
    own = projects.get(project_id) or projects.find(call.place)
    obstacle: str | None = uploads.obstacle(own, settings, uploads.choice(key) if key else Choice())
    if call.core.consent.ignore_marker(call.place):  # An ignored folder is never recorded as the project's.
        obstacle = "ignored"
    elif obstacle in (None, "not-chosen") and key is None:
        obstacle = "no-server"
    elif obstacle in (None, "not-chosen") and key != uploads.account_key():
        obstacle = "signed-out"
    return {
        "sync": obstacle is None,
        "sync_obstacle": obstacle,
        "default_scope": "team" if projects.named_by(project_id, settings.team_projects) else "project",
    }


def describe_server(call: Call) -> Json:
    """For `zm status`."""
    syncer, replica, settings = call.core.syncer, call.core.store.replica, call.loaded.settings
    if not settings.server_url:
        return {"server": None, "outbox": 0}
    syncer.check(settings)
    fault, account, allowance = syncer.fault(settings), replica.account(), syncer.uploads.allowance(settings)
    server = {
        "url": settings.server_url,
        "state": "ok" if fault is None else fault.state if isinstance(fault, Trouble) else "server-error",
        "detail": fault and str(fault),
        "user": account and account.user,
        "teams": account.teams if account else {},
        "last_sync": syncer.synced_at and to_iso(syncer.synced_at),
        "uploads_turns": settings.upload_turns,
        "upload": describe_upload(call, settings, syncer.uploads.choice(choice_key(call, settings))),
        "rejected": rejections(call),
        **sync_notes(call),
    }
    return {"server": server, "outbox": replica.count_pending(allowance)}


def sync_notes(call: Call) -> Json:
    """What the user should hear besides faults. What is said only once goes only to a command that will print it."""
    syncer, settings = call.core.syncer, call.loaded.settings
    if not settings.server_url:
        return {"held": 0, "notice": None}
    notices = [syncer.take_notice(settings)] if call.given.get("prints_notice") else []
    notice = " ".join([*notices, _STILL_WIPING] if syncer.is_server_wiping else notices).strip()
    return {"held": call.core.store.replica.count_held(syncer.uploads.allowance(settings)), "notice": notice or None}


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
