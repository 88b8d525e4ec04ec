"""Signs in, and records and describes what is chosen to sync under that sign-in."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from zm.api.calls import Call
from zm.api.results import Json
from zm.base.errors import InvalidInput, ZmError
from zm.base.settings import Settings
from zm.base.settings_file import change_setting
from zm.store.records import EVERYWHERE, View
from zm.sync.choices import Choice, account_key
from zm.sync.health import Trouble
from zm.sync.uploads import REMEDIES
from zm.sync.urls import endpoint_from

if TYPE_CHECKING:
    from zm.sync.link import Link
    from zm.sync.wire import Identity


def choice_key(call: Call, settings: Settings) -> str | None:
    """Under which a choice for the connected server is kept: the account's key once signed in, and else the URL."""
    if not settings.server_url:
        return None
    try:
        url = endpoint_from(settings.server_url)
    except InvalidInput:  # `zm status` reports it.
        return None
    return (call.core.syncer.logins.place(url) and call.core.syncer.uploads.account_key()) or url


def sign_in_and_choose(call: Call, link: "Link", settings: Settings, switches: Json, *, has_proof: bool) -> Json:
    syncer, given = call.core.syncer, call.given
    identity = _sign_in(call, link) if has_proof else _present_identity(call, link)
    if identity is None:
        return {"needs_sign_in": True}
    if not given["yes"] and (lost := syncer.count_lost_by(identity)):
        return {"would_remove": lost}
    key = account_key(identity.server_id, identity.user)
    is_new_account = key != syncer.uploads.account_key()
    stops_turns = settings.upload_turns and is_another_account(call, identity)
    if stops_turns:
        change_setting(call.context.paths.config_file, "uploadTurns", None)
    project_id, note = _project_to_choose(call, settings, key) if has_proof or is_new_account else (None, None)
    early = syncer.uploads.take_choice(link.url)
    with syncer.uploads.choosing(key, settings) as choice:
        choice.projects |= early.projects | ({project_id} if project_id else set())
        choice.despite_denial |= early.despite_denial
        choice.is_untold = False
        for name, is_on in switches.items():
            setattr(choice, name, is_on)
    syncer.adopt(identity, settings)
    return _describe_login(call, link) | {"note": note, "stopped_turns": stops_turns}


def _sign_in(call: Call, link: "Link") -> "Identity":
    from zm.sync import signing_in

    logins, given = call.core.syncer.logins, call.given
    if given["token"] is None:
        tokens = signing_in.finish(link, signing_in.Attempt(**given["attempt"]), given["code"])
    else:
        tokens = signing_in.given_token(given["token"])
    identity, replaced = signing_in.identity_of(link, tokens), logins.tokens(link.url)
    logins.save(link.url, tokens, given["environment"])
    # Nothing else holds a browser's sign-in, whereas an operator's token may be in use elsewhere.
    if replaced and replaced.refresh_token:
        with suppress(ZmError):
            signing_in.revoke(link, replaced)
    return identity


def _present_identity(call: Call, link: "Link") -> "Identity | None":
    from zm.sync.exchange import identify

    try:
        return identify(link)
    except Trouble as trouble:
        if trouble.state != "unauthenticated":
            raise
        return None


def is_another_account(call: Call, identity: "Identity") -> bool:
    return call.core.syncer.uploads.account_key() not in (None, account_key(identity.server_id, identity.user))


def _project_to_choose(call: Call, settings: Settings, key: str) -> tuple[str | None, str | None]:
    """Returns the id of the working directory's project, or else why signing in does not choose it."""
    place, uploads = call.place, call.core.syncer.uploads
    if call.core.consent.ignore_marker(place):
        return None, REMEDIES["ignored"]
    if place.root in ("/", os.path.realpath(call.context.paths.home)):
        return None, "This folder is no project, so it was not chosen."
    own = call.core.projects.attach(place)
    refusal = uploads.refusal(own, settings, uploads.choice(key))
    return (None, REMEDIES[refusal]) if refusal else (own.id, None)


def unchoose(call: Call, link: "Link", settings: Settings, switches: list[str]) -> Json:
    """It asks nothing of the server, so that it works offline too."""
    uploads = call.core.syncer.uploads
    if (key := uploads.account_key()) is None:
        return {"needs_sign_in": True}
    with uploads.choosing(key, settings) as choice:
        for name in switches:
            setattr(choice, name, False)
    return _describe_login(call, link)


def _describe_login(call: Call, link: "Link") -> Json:
    syncer, account = call.core.syncer, call.core.store.replica.account()
    return {
        "url": link.url,
        "user": account and account.user,
        "teams": account.teams if account else {},
        "stored_in": syncer.logins.place(link.url),
        "upload": describe_upload(call, call.context.settings(call.variables).settings, syncer.uploads.choice()),
    }


def describe_upload(call: Call, settings: Settings, choice: Choice) -> Json:
    """What syncs under this choice, and the projects with memories that do not."""
    stored = call.core.store.memories
    syncing = {each.id for each in call.core.syncer.uploads.syncing_projects(settings, choice)}
    projects = [
        {"id": each.id, "name": each.name, "remote": each.remote, "memories": count, "sync": each.id in syncing}
        for each in call.core.projects.all()
        if (count := stored.count(View((each.id,), scopes=("project",)))) or each.id in syncing
    ]
    return {
        "all_projects": choice.all_projects,
        "personal": choice.personal,
        "everywhere": stored.count(View((EVERYWHERE,))),
        "projects": projects,
        "turns": settings.upload_turns,
    }
