"""`zm status`."""

from pathlib import Path

import click

from zm.base.paths import find_paths
from zm.base.text import counted
from zm.cli.capture import describe_consent
from zm.cli.connection import DaemonUnavailable, InSandbox, Json
from zm.cli.output import age, describe_roles, json_option, show
from zm.cli.pause import describe_pause
from zm.cli.progress import call_with_progress
from zm.cli.uploads import OBSTACLES, describe_held, summarise_upload

# Null, never zero: a store that cannot be read must not look like an empty one.
_UNKNOWN: Json = {
    "daemon": {"running": False, "pid": None},
    "store": {"ok": False},
    "project": {"id": None, "capture": False},
    "clients": [],
    "counts": {"memories": None, "turns": None, "sessions": None},
    "search": "keyword",
    "server": None,
    "outbox": 0,
    "last_error": None,
}
_UNREAD = "; turns from a time with no consent on record were left out, and `zm backfill` reads them"


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show whether memory is working here, and what it holds."""
    try:
        result = _UNKNOWN | call_with_progress("Checking", "status", prints_notice=not as_json)
    except InSandbox as error:
        from zm.daemon.singleton import running_pid

        pid = running_pid(find_paths())
        result = _UNKNOWN | {"daemon": {"running": bool(pid), "pid": pid, "version": None}, "problems": [str(error)]}
    except DaemonUnavailable as error:
        result = _UNKNOWN | {"problems": [str(error)]}
    daemon = result["daemon"]
    version = f"version {daemon['version']}" if daemon.get("version") else "out of reach from here"
    rows = [("Daemon", f"running, pid {daemon['pid']}, {version}" if daemon["pid"] else "not running")]
    rows += _describe(result) if result["store"]["ok"] else []
    if last := result["last_error"]:
        remedy = "" if last["remedy"] in last["message"] else f". {last['remedy']}"
        rows.append(("Last error", f"{age(last['at'])}: {last['message']}{remedy}"))
    rows += [("PROBLEM", problem) for problem in result["problems"]]
    show(result, as_json, *(f"{label:<12}{text}" for label, text in rows))
    if not result["store"]["ok"]:
        raise SystemExit(1)


def _describe(result: Json) -> list[tuple[str, str]]:
    project, counts = result["project"], result["counts"]
    stored = (
        f"{counted(counts['memories'], 'memory', 'memories')} ({project['memories']:,} visible here), "
        f"{counted(counts['turns'], 'turn')} from {counted(counts['sessions'], 'session')}"
    )
    stored += f", {counted(counts['skipped_lines'], 'line')} skipped" if counts["skipped_lines"] else ""
    search = f"by keyword only: {result['search_note']}" if result["search"] == "keyword" else "hybrid"
    search += f", {counts['awaiting_embedding']:,} texts still to embed" if counts["awaiting_embedding"] else ""
    in_use = [client for client in result["clients"] if client["installed"] or client["last_capture"]]
    return [
        ("Project", f"{project['name']} ({project['remote'] or project['root']})"),
        *(
            ("Hint", f"More is recorded under {each}; `zm project adopt {each}` joins it to this project")
            for each in project["could_adopt"]
        ),
        *(("Reversed", f"your {each}; see `zm review`") for each in result["reversals"]),
        ("Capture", describe_consent(project) + (_UNREAD if project["has_unread_history"] else "")),
        *([("Paused", pause)] if (pause := describe_pause(result["pause"])) else []),
        *((client["title"], _describe_client(client)) for client in in_use),
        *([] if in_use else [("Clients", "none; `zm install CLIENT` adds one")]),
        ("Stored", stored),
        ("Backlog", _describe_backlog(result["backlog"])),
        ("Search", search),
        ("Learning", _describe_learning(result["learning"])),
        ("Backup", _describe_backup(result["backup"])),
        ("Server", describe_server(result)),
        *(_describe_syncing(result["server"]) if result["server"] else ()),
    ]


def _describe_learning(learning: Json) -> str:
    return f"on, with {learning['provider']}" if learning["on"] else "without a model; `zm learn` says how to add one"


def _describe_syncing(server: Json) -> list[tuple[str, str]]:
    rows = [("Syncs", summarise_upload(server["upload"]))]
    if server["notice"]:
        rows.append(("Notice", server["notice"]))
    if server["held"]:
        rows.append(("Held", describe_held(server["held"])))
    for each in server["rejected"][-3:]:
        rows.append(("Refused", f"{age(each['at'])}, a change to {each['memory_id']}: {each['reason']}"))
    return rows


def describe_server(result: Json) -> str:
    server = result["server"]
    if server is None:
        return "none" if result.get("learning", {}).get("on") else "none; everything stays on this machine"
    obstacle = result["project"]["sync_obstacle"]
    teams = describe_roles(server["teams"])
    who = f", as {server['user']}" + (f" ({teams})" if teams else "") if server["user"] else ""
    parts = [
        server["url"] + (who if server["state"] == "ok" else f", {server['state']}"),
        f"synced {age(server['last_sync'])}" if server["last_sync"] else "",
        f"{counted(result['outbox'], 'change')} waiting" if result["outbox"] else "",
        "turns are uploaded too" if server["uploads_turns"] else "",
        f"this project does not sync: {OBSTACLES[obstacle]}" if obstacle else "",
        "new memories here go to the team" if result["project"]["default_scope"] == "team" else "",
    ]
    return "; ".join(filter(None, parts))


def _describe_backlog(backlog: Json) -> str:
    unread = f"{counted(backlog['bytes'], 'byte')} unread in {counted(backlog['transcripts'], 'transcript')}"
    spooled = f"{counted(backlog['spooled_events'], 'hook event')} from an outage"
    parts = {unread: backlog["bytes"], spooled: backlog["spooled_events"]}
    return ", ".join(text for text, count in parts.items() if count) or "none"


def _describe_backup(backup: Json) -> str:
    earlier = backup["of_earlier_store"]
    hint = f"; one of an earlier store can be put back: `zm backup restore {Path(earlier).name}`" if earlier else ""
    return (age(backup["last"]) if backup["last"] else "none yet") + hint


def _describe_client(client: Json) -> str:
    hooks = f"last seen {age(client['last_seen'])}" if client["last_seen"] else "installed, but no hook has run yet"
    hooks = hooks if client["has_hooks"] else "installed"
    hooks = hooks if client["installed"] else f"not installed; `zm install {client['name']}` adds it"
    return hooks + (f"; last turn captured {age(client['last_capture'])}" if client["last_capture"] else "")
