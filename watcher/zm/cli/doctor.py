"""`zm doctor`."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import click

from zm.base.errors import ZmError
from zm.base.paths import Paths, find_paths
from zm.base.text import counted
from zm.cli.capture import describe_consent
from zm.cli.connection import DaemonUnavailable, Json, call
from zm.cli.locations import record_locations
from zm.cli.model import obtain_model
from zm.cli.output import age, json_option, show
from zm.cli.progress import ProgressBar
from zm.cli.status import describe_server
from zm_shims.daemon_socket import ask, connect, request, socket_path

if TYPE_CHECKING:
    from zm.install.record import Installation


class _Finding(NamedTuple):
    name: str
    ok: bool
    detail: str
    remedy: str = ""
    fix: Callable[[], object] | None = None  # Only where nothing of the user's can be lost by it.


@click.command()
@click.option("--fix", is_flag=True, help="Apply the remedies that are safe, and check again.")
@json_option
def doctor(fix: bool, as_json: bool) -> None:
    """Check every link by using it, from the store to each client's hooks. Exits 1 on a problem."""
    paths = find_paths()
    findings = _examine(paths)
    tried = [finding for finding in findings if fix and not finding.ok and finding.fix]
    for finding in tried:
        with suppress(ZmError, OSError):  # The second look reports it.
            assert finding.fix
            finding.fix()
    findings = _examine(paths) if tried else findings
    failing = [finding.name for finding in findings if not finding.ok]
    fixed = [finding.name for finding in tried if finding.name not in failing]
    checks = [
        {
            "name": name,
            "ok": ok,
            "detail": detail if ok else f"{detail.rstrip('.')}. {remedy}".strip(),
            "remedy": remedy,
        }
        for name, ok, detail, remedy, _ in findings
    ]
    width = max(len(finding.name) for finding in findings) + 2
    show(
        {"ok": not failing, "checks": checks, "fixed": fixed},
        as_json,
        *(f"{'ok' if each['ok'] else 'FAIL':<6}{each['name']:<{width}}{each['detail']}" for each in checks),
        *([f"\nFixed: {', '.join(fixed)}."] if fixed else []),
        f"\n{counted(len(failing), 'problem')}." if failing else "\nNo problems.",
    )
    if failing:
        raise SystemExit(1)


def _examine(paths: Paths) -> list[_Finding]:
    with ProgressBar("Checking the daemon") as bar:
        return _findings(paths, bar)


def _findings(paths: Paths, bar: ProgressBar) -> list[_Finding]:
    from zm.daemon.singleton import HeldElsewhere
    from zm.install.record import is_damaged, read_record

    record = read_record(paths.installs_file)
    try:
        status = call("status")
    except (DaemonUnavailable, HeldElsewhere) as error:
        status, findings = {}, [_Finding("daemon", False, str(error))]
    else:
        daemon = status["daemon"]
        findings = [_Finding("daemon", True, f"pid {daemon['pid']}, version {daemon['version']}"), _socket(paths)]
        findings += _from_status(status, paths, record.model_declined)
    findings.append(_permissions(paths))
    for done, installation in enumerate(record.installations):
        bar.update(f"Checking {installation.client}", done, len(record.installations))
        findings += _client(installation, paths, status)
    if is_damaged(paths.installs_file):
        remedy = "Run `zm install` again for each client."
        findings.append(_Finding("clients", False, f"their record, {paths.installs_file}, is damaged", remedy))
    elif not record.installations:
        findings.append(_Finding("clients", True, "none is installed; `zm install CLIENT` adds one"))
    return findings


def _socket(paths: Paths) -> _Finding:
    state = os.fsencode(paths.state)
    try:
        connection = connect(state)
        connection.settimeout(2)
        ask(connection, request(b"ping", []))
    except (OSError, ValueError) as error:
        return _Finding("socket", False, f"no answer: {error}", "Run `zm daemon restart`.")
    return _Finding("socket", True, os.fsdecode(socket_path(state)))


def _permissions(paths: Paths) -> _Finding:
    private = [paths.data, paths.state, paths.store_file, paths.state / "zm.sock"]
    exposed = [path for path in private if path.exists() and path.stat().st_mode & 0o077]
    if not exposed:
        return _Finding("permissions", True, "only you can read the store and reach the socket")

    def fix() -> None:
        for path in exposed:
            path.chmod(stat.S_IMODE(path.stat().st_mode) & 0o700)

    return _Finding(
        "permissions", False, f"others can read {', '.join(map(str, exposed))}", "Run `zm doctor --fix`.", fix
    )


def _from_status(status: Json, paths: Paths, model_declined: bool) -> list[_Finding]:
    faults = {name: " ".join(texts) for name, texts in status["faults"].items()}
    findings = [_Finding(name, False, fault) for name, fault in faults.items() if name not in ("store", "consent")]
    if not status["store"]["ok"]:
        return [_Finding("store", False, faults["store"]), *findings]
    counts = status["counts"]
    held = f"{counted(counts['memories'], 'memory', 'memories')}, {counted(counts['turns'], 'turn')}"
    consent = faults.get("consent") or f"capture is {describe_consent(status['project'])}"
    return [
        _Finding("store", "store" not in faults, faults.get("store") or f"{status['store']['path']} is sound: {held}"),
        _model(status, paths, model_declined),
        _Finding("consent", "consent" not in faults, consent),
        *([_Finding("server", True, describe_server(status))] if status["server"] and "server" not in faults else []),
        *findings,
    ]


def _model(status: Json, paths: Paths, declined: bool) -> _Finding:
    if status["search"] == "hybrid":
        return _Finding("model", True, "loaded; search is hybrid")
    is_absent = "not downloaded" in status["search_note"]
    fix = partial(obtain_model, paths) if is_absent else None
    return _Finding("model", declined and is_absent, f"search is by keyword: {status['search_note']}", fix=fix)


def _client(installation: "Installation", paths: Paths, status: Json) -> list[_Finding]:
    from zm.clients.table import CLIENTS
    from zm.install.inspection import Inspection

    if installation.client not in CLIENTS or installation.is_lost:
        return []
    where = f" in {installation.project}" if installation.project else ""
    reinstall = partial(_reinstall, installation, paths)
    findings = [
        _Finding(f"{installation.client} {name}{where}", ok, detail, remedy, reinstall if name == "config" else None)
        for name, ok, detail, remedy in Inspection(installation, paths).checks()
    ]
    for client in status.get("clients", ()):
        if client["name"] == installation.client and client["has_hooks"] and not where:
            fired = f"a hook last fired {age(client['last_seen'])}" if client["last_seen"] else "no hook has fired yet"
            findings.append(_Finding(f"{installation.client} activity", True, fired))
    return findings


def _reinstall(installation: "Installation", paths: Paths) -> None:
    from zm.install.installer import carry_out

    # It may have been uninstalled, or installed another way, since it was examined.
    carry_out(paths, {}, lambda each: each.plan_install([*filter(installation.replaces, each.record.installations)]))
    record_locations(paths)
