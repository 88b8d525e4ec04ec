"""The daemon's side of the commands that erase and back up."""

import os
import time

from zm.base.errors import NotFound
from zm.daemon.calls import Call
from zm.daemon.memory_commands import named_session
from zm.install.layout import briefing_files
from zm.install.record import lost_projects
from zm.memory.places import locate
from zm.store.backups import files_set_aside
from zm.store.records import Erasure
from zm.store.team.access import Member
from zm.tools.results import Json


def erase(call: Call) -> Json:
    core, given, text, earlier_versions = call.core, call.given, "", []
    call.catch_up()
    if memory_id := given["memory_id"]:
        memory = core.memories.get(memory_id)
        if account := core.store.replica.account():  # The server decides; this spares erasing it here in vain.
            Member(account.user, account.teams).check_erase(memory)
        erasure, text = Erasure("id", memory.id, time.time()), memory.content
        earlier_versions = core.store.erasing.superseded_by(memory_id)
    elif given["session_id"]:
        erasure = Erasure("session_id", _known_session(call, given["session_id"]), time.time())
    else:
        erasure = Erasure("project_id", _known_project(call, given["project"]), time.time())
    if erasure.field != "project_id":  # The files of a whole project are its team's.
        core.repository.remove(core.store.erasing.memories_in(erasure))
    try:
        erased = core.eraser.erase(erasure)
    finally:
        core.housekeeping.request_round()  # For a new backup.
    others = [*files_set_aside(call.context.paths), *(each.file for each in core.backups.of_earlier_stores())]
    return {
        "memory_id" if erasure.field == "id" else erasure.field: erasure.value,
        "erased": True,
        **erased._asdict(),
        "quoted_in_sessions": core.store.erasing.sessions_quoting(text) if text else [],
        "earlier_versions": list(filter(core.store.memories.get, earlier_versions)),
        "lost_projects": lost_projects(each for each, _ in briefing_files(call.context.paths)),
        "earlier_stores": [str(file) for file in others],
    }


def back_up(call: Call) -> Json:
    return {"backup": str(call.core.backups.make())}


def _known_session(call: Call, session_id: str) -> str:
    has_memories = call.core.store.erasing.memories_in(Erasure("session_id", session_id, time.time()))
    return session_id if has_memories else named_session(call, session_id).session_id


def _known_project(call: Call, hint: str) -> str:
    """By folder, id or name. The folder may be gone."""
    projects = call.core.projects
    folder = os.path.abspath(os.path.join(call.folder, hint))
    named = [each for each in projects.all() if hint in (each.id, each.name) and not os.path.isdir(folder)]
    project = named[0] if len(named) == 1 else projects.find(locate(folder))
    # A mistyped name must not stand for the repository around it.
    is_exact = len(named) == 1 or os.path.isdir(folder) or folder in projects.roots(project)
    if not is_exact or projects.get(project.id) is None:
        raise NotFound(f"No one project is known as {hint!r}. Give its folder, or the id from `zm status --json`.")
    return project.id
