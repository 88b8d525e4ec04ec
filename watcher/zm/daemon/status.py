"""The daemon's side of `zm status`."""

import os

from zm import __version__
from zm.base.errors import ZmError
from zm.base.files import is_within
from zm.base.times import to_iso
from zm.clients.table import CLIENTS
from zm.daemon.calls import Call
from zm.install.record import read_installations
from zm.memory.memories import visible_from
from zm.store.records import View
from zm.tools.results import Json, search_mode


def status(call: Call) -> Json:
    paths, loaded = call.context.paths, call.loaded
    problems = [f"{loaded.file_fault}. Capture is off until it is fixed."] if loaded.file_fault else []
    problems += [f"{loaded.variable_fault}. The ZM_* variables are ignored."] if loaded.variable_fault else []
    result: Json = {
        "daemon": {"running": True, "pid": os.getpid(), "version": __version__, "log": str(paths.log_file)},
        "store": {"path": str(paths.store_file), "ok": True},
    }
    try:
        result |= _from_store(call, problems)
    except ZmError as error:
        result["store"]["ok"] = False
        problems.append(str(error))
    return result | {"problems": list(dict.fromkeys(problems))}


def _from_store(call: Call, problems: list[str]) -> Json:
    core, place = call.core, call.place
    core.store.verify()
    problems += [
        f"{call.context.paths.ingest_file}: {glob} matches nothing, since ~ is literal there. Write the full path."
        for glob in core.consent.refresh().allowlist or ()
        if glob.startswith("~/")
    ]
    verdict = core.consent.verdict(place)
    project = core.projects.find(place) if verdict.marker else core.projects.attach(place)
    problems += [f"{core.consent.fault}. Capture is off until it is fixed."] if core.consent.fault else []
    problems += [*list(core.follower.failures.values())[:3], *filter(None, [core.embedder.failure])]
    totals, last_seen = core.store.conversations.totals(), core.store.sessions.last_seen()
    last_captured, withheld = core.store.conversations.last_captured(), core.store.conversations.withheld_folders()
    installed = {each.client for each in read_installations(call.context.paths.installs_file)}
    core.encoder.wait()
    return {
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
            "memories": core.store.memories.count(visible_from(project.id)),
        },
        "clients": [
            {
                "name": name,
                "title": client.profile.title,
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
