"""What syncs with the team server and how that is going, as several operations report it."""

from typing import TYPE_CHECKING

from zm.api.context import Context
from zm.api.results import Json
from zm.base import clock
from zm.base.errors import InvalidInput
from zm.base.settings import Settings
from zm.base.times import DAY, to_iso
from zm.memory.review import describe_reversal
from zm.store.records import EVERYWHERE, View
from zm.sync.choices import Choice, account_key
from zm.sync.health import Trouble
from zm.sync.urls import endpoint_from

if TYPE_CHECKING:
    from zm.sync.wire import Identity

_DAYS_A_REJECTION_IS_SHOWN = 7
_STILL_WIPING = "The team server has yet to wipe erased text from its files. It does so once no backup is reading them."
_STILL_ON_SERVER = (
    "The team server has yet to hear of what you erased or took back. It will at this machine's next sync with it; "
    "`zm sync` says what is in the way."
)


def describe_project(context: Context, project_id: str) -> Json:
    settings, projects = context.settings, context.core.projects
    uploads, key = context.core.syncer.uploads, choice_key(context, settings)
    own = projects.get(project_id) or projects.find(context.place)
    obstacle: str | None = uploads.obstacle(own, settings, uploads.choice(key) if key else Choice())
    if context.core.consent.ignore_marker(context.place):  # An ignored folder is never recorded as the project's.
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


def describe_server(context: Context, *, prints_notice: bool) -> Json:
    """Asks the server how it is, for `zm status`."""
    syncer, replica, settings = context.core.syncer, context.core.store.replica, context.settings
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
        "upload": describe_upload(context, settings, syncer.uploads.choice(choice_key(context, settings))),
        "rejected": rejections(context),
        **sync_notes(context, prints_notice=prints_notice),
    }
    return {"server": server, "outbox": replica.count_pending(allowance)}


def sync_notes(context: Context, *, prints_notice: bool) -> Json:
    """Returns what the user should hear besides faults. A one-time notice goes only to a command that prints it."""
    syncer, settings = context.core.syncer, context.settings
    if not settings.server_url:
        return {"held": 0, "notice": None}
    notices = [syncer.take_notice(settings)] if prints_notice else []
    notice = " ".join([*notices, _STILL_WIPING] if syncer.is_server_wiping else notices).strip()
    return {"held": context.core.store.replica.count_held(syncer.uploads.allowance(settings)), "notice": notice or None}


def unsent_withdrawals(context: Context) -> list[str]:
    """Gives erasures and take-backs a moment to reach the server. Returns a line for the user if some have not."""
    return [] if context.core.syncer.send_withdrawals(context.settings) else [_STILL_ON_SERVER]


def rejections(context: Context) -> list[Json]:
    recent = context.core.store.replica.rejections(since=clock.now() - _DAYS_A_REJECTION_IS_SHOWN * DAY)
    return [each._asdict() | {"at": to_iso(each.at)} for each in recent]


def describe_upload(context: Context, settings: Settings, choice: Choice) -> Json:
    """Lists what syncs under this choice, and the projects with memories that do not."""
    stored = context.core.store.memories
    syncing = {each.id for each in context.core.syncer.uploads.syncing_projects(settings, choice)}
    projects = [
        {"id": each.id, "name": each.name, "remote": each.remote, "memories": count, "sync": each.id in syncing}
        for each in context.core.projects.all()
        if (count := stored.count(View((each.id,), scopes=("project",)))) or each.id in syncing
    ]
    return {
        "all_projects": choice.all_projects,
        "personal": choice.personal,
        "everywhere": stored.count(View((EVERYWHERE,))),
        "projects": projects,
        "turns": settings.upload_turns,
    }


def choice_key(context: Context, settings: Settings) -> str | None:
    """Returns the key of the connected server's choice: the account's key once signed in, and else the URL."""
    if not settings.server_url:
        return None
    try:
        url = endpoint_from(settings.server_url)
    except InvalidInput:  # `zm status` reports it.
        return None
    return (context.core.syncer.logins.place(url) and context.core.syncer.uploads.account_key()) or url


def is_another_account(context: Context, identity: "Identity") -> bool:
    return context.core.syncer.uploads.account_key() not in (None, account_key(identity.server_id, identity.user))


def sound_settings(context: Context) -> Settings:
    if context.loaded.file_fault:
        raise InvalidInput(f"Fix this first: {context.loaded.file_fault}")
    return context.settings


def reversals(context: Context) -> list[str]:
    """Describes the user's team memories that someone has retired, in the projects that may be read."""
    found = context.core.review.reversals()
    readable = context.core.services.directory.readable_projects() if found else []
    return [describe_reversal(each) for each in found if each.memory.project_id in readable][:5]
