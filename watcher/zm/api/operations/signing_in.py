"""Signs in to the team server and out again, and notes what was chosen to sync."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.operation import operation
from zm.api.requests import NoArguments
from zm.api.results import Json
from zm.api.sync_state import describe_upload, sound_settings, unsent_withdrawals
from zm.base.errors import ZmError
from zm.base.settings import Settings
from zm.sync.choices import account_key
from zm.sync.health import Trouble, to_be_repeated
from zm.sync.uploads import REMEDIES

if TYPE_CHECKING:
    from zm.sync.link import Link
    from zm.sync.wire import Identity


class BeginLogin(BaseModel):
    redirect_uri: str


@operation(in_project=False)
@to_be_repeated("zm login")
def begin_login(context: Context, request: BeginLogin) -> Json:
    from zm.sync import signing_in

    return signing_in.begin(context.core.syncer.link(sound_settings(context)), request.redirect_uri).model_dump()


class Login(BaseModel):
    token: str | None = None
    attempt: Json | None = None  # From `begin_login`. The browser's answer is in `code`.
    code: str = ""
    all_projects: bool | None = None
    personal: bool | None = None
    yes: bool = False
    environment: dict[str, str] = {}  # What the keyring needs.

    @property
    def has_proof(self) -> bool:
        return self.token is not None or self.attempt is not None

    @property
    def switches(self) -> dict[str, bool]:
        return self.model_dump(include={"all_projects", "personal"}, exclude_none=True)


@operation(in_project=False)
@to_be_repeated("zm login")
def login(context: Context, request: Login) -> Json:
    """With neither a token nor a browser's code, it changes what is chosen under the sign-in that is there."""
    syncer, settings = context.core.syncer, sound_settings(context)
    link = syncer.link(settings)
    syncer.uploads.carry_over(settings)
    if not request.has_proof and not any(request.switches.values()) and not request.yes:
        return _unchoose(context, link, settings, list(request.switches))
    with syncer.paused():  # Or the new token would be used under the choices that are about to change.
        return _sign_in_and_choose(context, request, link, settings)


@operation(in_project=False)
def logout(context: Context, request: NoArguments) -> Json:
    from zm.sync import signing_in

    syncer, is_revoked = context.core.syncer, False
    link = syncer.link(context.settings)
    unsent = unsent_withdrawals(context)  # While there is still a token.
    with syncer.logins.lock:
        was_signed_in = syncer.logins.place(link.url) is not None
        with suppress(Trouble):
            is_revoked = bool((tokens := syncer.logins.tokens(link.url)) and signing_in.revoke(link, tokens))
        syncer.logins.remove(link.url)
    syncer.wake()
    return {"url": link.url, "was_signed_in": was_signed_in, "revoked": is_revoked, "unsent": unsent}


def _sign_in_and_choose(context: Context, request: Login, link: "Link", settings: Settings) -> Json:
    syncer = context.core.syncer
    identity = _sign_in(context, request, link) if request.has_proof else _present_identity(context, link)
    if identity is None:
        return {"needs_sign_in": True}
    if not request.yes and (lost := syncer.count_lost_by(identity)):
        return {"would_remove": lost}
    key = account_key(identity.server_id, identity.user)
    is_new_account = key != syncer.uploads.account_key()
    project_id, note = (
        _project_to_choose(context, settings, key) if request.has_proof or is_new_account else (None, None)
    )
    early = syncer.uploads.take_choice(link.url)
    with syncer.uploads.choosing(key, settings) as choice:
        choice.projects |= early.projects | ({project_id} if project_id else set())
        choice.despite_denial |= early.despite_denial
        choice.is_untold = False
        for name, is_on in request.switches.items():
            setattr(choice, name, is_on)
    syncer.adopt(identity, settings)
    notes = filter(None, [note, syncer.take_notice(settings)])
    return _describe_login(context, link) | {"note": "\n".join(notes) or None}


def _sign_in(context: Context, request: Login, link: "Link") -> "Identity":
    from zm.sync import signing_in

    logins = context.core.syncer.logins
    if request.token is None:
        tokens = signing_in.finish(link, signing_in.Attempt(**request.attempt or {}), request.code)
    else:
        tokens = signing_in.given_token(request.token)
    identity, replaced = signing_in.identity_of(link, tokens), logins.tokens(link.url)
    logins.save(link.url, tokens, request.environment)
    # Nothing else holds a browser's sign-in, whereas an operator's token may be in use elsewhere.
    if replaced and replaced.refresh_token:
        with suppress(ZmError):
            signing_in.revoke(link, replaced)
    return identity


def _present_identity(context: Context, link: "Link") -> "Identity | None":
    from zm.sync.exchange import identify

    try:
        return identify(link)
    except Trouble as trouble:
        if trouble.state != "unauthenticated":
            raise
        return None


def _project_to_choose(context: Context, settings: Settings, key: str) -> tuple[str | None, str | None]:
    """Returns the id of the working directory's project, or else why signing in does not choose it."""
    place, uploads = context.place, context.core.syncer.uploads
    if context.core.consent.ignore_marker(place):
        return None, REMEDIES["ignored"]
    if place.root in ("/", os.path.realpath(context.paths.home)):
        return None, "This folder is no project, so it was not chosen."
    own = context.core.projects.attach(place)
    refusal = uploads.refusal(own, settings, uploads.choice(key))
    return (None, uploads.remedy(refusal)) if refusal else (own.id, None)


def _unchoose(context: Context, link: "Link", settings: Settings, switches: list[str]) -> Json:
    """It asks nothing of the server, so that it works offline too."""
    uploads = context.core.syncer.uploads
    if (key := uploads.account_key()) is None:
        return {"needs_sign_in": True}
    with uploads.choosing(key, settings) as choice:
        for name in switches:
            setattr(choice, name, False)
    return _describe_login(context, link)


def _describe_login(context: Context, link: "Link") -> Json:
    syncer, account = context.core.syncer, context.core.store.replica.account()
    return {
        "url": link.url,
        "user": account and account.user,
        "teams": account.teams if account else {},
        "stored_in": syncer.logins.place(link.url),
        "upload": describe_upload(context, context.settings, syncer.uploads.choice()),
    }
