"""The checks of `zm doctor`. Each uses the link that it checks."""

import os
import stat
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from zm.base.paths import Paths
from zm.clients.table import CLIENTS
from zm.install.inspection import Inspection
from zm.install.installer import carry_out
from zm.install.model import obtain_model
from zm.install.record import Installation, is_damaged, read_installations, read_record
from zm_shims.daemon_socket import ask, connect, request, socket_path


class Finding(NamedTuple):
    name: str
    ok: bool
    detail: str
    remedy: str = ""
    fix: Callable[[], object] | None = None  # There is one only where nothing of the user's can be lost by it.


def check_socket(paths: Paths) -> Finding:
    state = os.fsencode(paths.state)
    try:
        connection = connect(state)
        connection.settimeout(2)
        ask(connection, request(b"ping", []))
    except (OSError, ValueError) as error:
        return Finding("socket", False, f"no answer: {error}", "Run `zm daemon restart`.")
    return Finding("socket", True, os.fsdecode(socket_path(state)))


def check_permissions(paths: Paths) -> Finding:
    private = [paths.data, paths.state, paths.store_file, paths.state / "zm.sock"]
    exposed = [path for path in private if path.exists() and path.stat().st_mode & 0o077]
    if not exposed:
        return Finding("permissions", True, "only you can read the store and reach the socket")

    def fix() -> None:
        for path in exposed:
            path.chmod(stat.S_IMODE(path.stat().st_mode) & 0o700)

    detail = f"others can read {', '.join(map(str, exposed))}"
    return Finding("permissions", False, detail, "Run `zm doctor --fix`.", fix)


def check_model(status: dict[str, Any], paths: Paths, announce: Callable[[str], None]) -> Finding:
    """Takes the daemon's status. A model that the user declined at the last install is not missed."""
    if status["search"] == "hybrid":
        return Finding("model", True, "loaded; search is hybrid")
    is_absent = "not downloaded" in status["search_note"]
    is_declined = is_absent and read_record(paths.installs_file).model_declined
    fix = partial(obtain_model, paths, announce) if is_absent else None
    return Finding("model", is_declined, f"search is by keyword: {status['search_note']}", fix=fix)


def check_clients(paths: Paths, activity: dict[str, str], report: Callable[[str, int, int], None]) -> list[Finding]:
    """`activity` says, by client, when a hook last fired."""
    if is_damaged(paths.installs_file):
        remedy = "Run `zm install` again for each client."
        return [Finding("clients", False, f"their record, {paths.installs_file}, is damaged", remedy)]
    if not (installations := read_installations(paths.installs_file)):
        return [Finding("clients", True, "none is installed; `zm install CLIENT` adds one")]
    findings = []
    for done, installation in enumerate(installations):
        client = installation.client
        if client not in CLIENTS or installation.is_lost:
            continue
        report(f"Checking {client}", done, len(installations))
        where = f" in {installation.project}" if installation.project else ""
        for name, ok, detail, remedy in Inspection(installation, paths).checks():
            fix = partial(_reinstall, installation, paths) if name == "config" else None
            findings.append(Finding(f"{client} {name}{where}", ok, detail, remedy, fix))
        if client in activity and not where:
            findings.append(Finding(f"{client} activity", True, activity[client]))
    return findings


def _reinstall(installation: Installation, paths: Paths) -> None:
    # It may have been uninstalled, or installed another way, since it was examined.
    carry_out(paths, {}, lambda each: each.plan_install([*filter(installation.replaces, each.record.installations)]))
