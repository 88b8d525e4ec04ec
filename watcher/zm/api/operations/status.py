"""Reports outcomes and faults. This works while the store does not open."""

import os
import shlex
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel

from zm import __version__
from zm.api.context import Context
from zm.api.hooks.spool import count_spooled
from zm.api.operation import operation
from zm.api.operations.pausing import describe_pause
from zm.api.requests import NoArguments
from zm.api.results import Json, search_mode
from zm.api.sync_state import describe_project, describe_server, reversals
from zm.base import path_patterns
from zm.base.disk import obstacle_to_writing
from zm.base.errors import ZmError
from zm.base.files import is_within
from zm.base.logs import last_error
from zm.base.times import DAY, to_iso
from zm.clients.table import CLIENTS
from zm.consent.markers import unchecked_allow_markers
from zm.install.record import read_installations
from zm.memory.memories import visible_from
from zm.projects.places import remotes_of
from zm.store.records import Project, View

_DAYS_AN_ERROR_IS_SHOWN = 7


@operation(in_project=False)
def hello(context: Context, request: NoArguments) -> Json:
    return {"pid": os.getpid()}


class Status(BaseModel):
    prints_notice: bool = False


@operation(in_project=False)
def status(context: Context, request: Status) -> Json:
    paths, loaded = context.paths, context.loaded
    faults: dict[str, list[str]] = defaultdict(list)  # By the part that they concern.
    if loaded.file_fault:
        faults["settings"].append(f"{loaded.file_fault}. Capture is off until it is fixed.")
    if loaded.variable_fault:
        faults["settings"].append(f"{loaded.variable_fault}. Correct or unset it.")
    faults["settings"] += loaded.misspellings
    result: Json = {
        "daemon": {"running": True, "pid": os.getpid(), "version": __version__, "log": str(paths.log_file)},
        "store": {"path": str(paths.store_file), "ok": True},
    }
    try:
        result |= _from_store(context, request, faults)
    except ZmError as error:
        result["store"]["ok"] = False
        faults["store"].append(str(error))
    if obstacle := obstacle_to_writing(paths.data, paths.state):
        is_named = any(obstacle in fault for listed in faults.values() for fault in listed)
        faults["disk"] += [] if is_named else [f"Files cannot be written: {obstacle}."]
    last = last_error(paths.log_file)
    is_recent = last and time.time() - last.at < _DAYS_AN_ERROR_IS_SHOWN * DAY
    result["last_error"] = last._asdict() | {"at": to_iso(last.at)} if last and is_recent else None
    problems = list(dict.fromkeys(fault for listed in faults.values() for fault in listed))
    return result | {"problems": problems, "faults": {part: listed for part, listed in faults.items() if listed}}


def _from_store(context: Context, request: Status, faults: dict[str, list[str]]) -> Json:
    core, place = context.core, context.place
    core.store.verify()
    faults["store"] += filter(None, [core.store.write_failure(retry=True)])
    faults["housekeeping"] += core.housekeeping.failures.values()
    policy, paths = core.consent.refresh(), context.paths
    faults["consent"] += [
        f"{paths.ingest_file}: {glob} matches nothing, since ~ is literal there. Write the full path."
        for glob in policy.allowlist or ()
        if glob.startswith("~/")
    ]
    faults["consent"] += [
        f"{marker} does not count, since git cannot say whether it came with the repository. If that belongs to "
        f"another user, as in a container, run `git config --global --add safe.directory {shlex.quote(place.root)}`."
        for marker in unchecked_allow_markers(place)
    ]
    known = [root for project in core.projects.all() for root in core.projects.former_roots(project.id)]
    faults["consent"] += _doubtful_refusals(paths.ingest_file, policy.denials, known)
    faults["settings"] += _doubtful_refusals(paths.config_file, context.settings.local_projects, known)
    verdict = core.consent.verdict(place)
    project = core.projects.find(place) if verdict.marker or faults["store"] else core.projects.attach(place)
    faults["consent"] += [f"{core.consent.fault}. Capture is off until it is fixed."] if core.consent.fault else []
    faults["memory files"] += core.repository.read(place, project.id)[:10] if not verdict.marker else []
    faults["memory files"] += core.followed_notes.failures.values()
    faults["capture"] += list(core.follower.failures.values())[:3]
    faults["embedding"] += filter(None, [core.embedder.failure])
    learning = core.asker.grants.state()
    faults["learning"] += [f"Learning with a model is held up. {learning.failure}"] if learning.failure else []
    faults["briefing files"] += core.briefing_files.failures.values()
    totals, last_seen = core.store.conversations.totals(), core.store.sessions.last_seen()
    last_captured, withheld = core.store.conversations.last_captured(), core.store.conversations.withheld_folders()
    installed = {each.client for each in read_installations(context.paths.installs_file)}
    core.encoder.wait()
    backups, earlier = core.backups.own(), core.backups.of_earlier_stores()
    remote = describe_server(context, prints_notice=request.prints_notice)
    if server := remote["server"]:
        faults["server"] += filter(None, [server["detail"]])
        if any(not each["reported"] for each in server["rejected"]):
            faults["server"].append("The team server has refused a change. `zm sync` says which, and why.")
    return {
        **remote,
        "reversals": reversals(context),
        "pause": describe_pause(context),
        "learning": {"on": learning.grant is not None, "provider": learning.grant and learning.grant.provider},
        "backlog": {**core.follower.backlog()._asdict(), "spooled_events": count_spooled(context.paths)},
        "backup": {
            "last": to_iso(backups[0].made_at) if backups else None,
            "of_earlier_store": str(earlier[0].file) if earlier else None,
        },
        "project": {
            "id": project.id,
            "name": project.name,
            "root": place.root,
            "remote": project.remote,
            "branch": place.branch,
            "capture": verdict.capture,
            "reason": verdict.reason,
            "has_unread_history": verdict.capture and any(is_within(folder, place.root) for folder in withheld),
            "marker": verdict.marker,
            "could_adopt": [] if verdict.marker else _could_adopt(context, project),
            "refused_by": policy.refusals(core.consent.reach(place)) if verdict.reason == "denylisted" else [],
            **describe_project(context, project.id),
            "memories": core.store.memories.count(visible_from(project.id)),
        },
        "clients": [
            {
                "name": name,
                "title": client.profile.title,
                "has_hooks": bool(client.moments),
                "installed": name in installed,
                "last_seen": to_iso(last_seen[name]) if name in last_seen else None,
                "last_capture": to_iso(last_captured[name]) if name in last_captured else None,
            }
            for name, client in CLIENTS.items()
        ],
        "counts": {
            "memories": core.store.memories.count(View(None)),
            "turns": totals.turns,
            "sessions": totals.sessions,
            "skipped_lines": totals.skipped_lines,
            "awaiting_embedding": core.embedder.backlog(),
        },
        **search_mode(core.encoder),
    }


def _could_adopt(context: Context, own: Project) -> list[str]:
    """Returns the names of other records that seem to be this project's: its upstream, or an import."""
    core, projects = context.core, context.core.projects
    others = {name: projects.known_as(remote) for name, remote in remotes_of(context.place).items()}
    for each in projects.all():
        if each.name == own.name and not (each.remote or any(map(os.path.isdir, projects.roots(each)))):
            others[next(iter([*projects.roots(each), *projects.other_names(each.id)]), each.id)] = each
    return [
        name
        for name, other in others.items()
        if other and other.id != own.id and not core.consent.is_project_ignored(other)
        if core.store.memories.count(View((other.id,))) or core.store.conversations.recent_work(other.id, 0, 1)
    ]


def _doubtful_refusals(file: Path, entries: Iterable[str], known_roots: Sequence[str]) -> Iterator[str]:
    """A refusal with a typing mistake protects nothing. One for a project that has since been deleted is harmless."""
    for entry in entries:
        folders = path_patterns.fixed_folders(entry)
        if path_patterns.has_unknown_part(entry):
            yield f"{file}: {entry} has a variable or a drive, which is taken to match anything. Write the full path."
        elif folders and not any(
            os.path.exists(each) or any(is_within(root, each) for root in known_roots) for each in folders
        ):
            yield f"{file}: {entry} names no folder that exists. Correct it, or remove it."
