"""`zm doctor`."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from zm.base.errors import ZmError
from zm.base.paths import Paths
from zm.base.text import counted
from zm.cli.capture import describe_consent
from zm.cli.connection import DaemonUnavailable, Json, adopt_locations, call
from zm.cli.output import age, json_option, note, show
from zm.cli.progress import ProgressBar
from zm.cli.status import describe_server
from zm.install.locations import daemon_paths

if TYPE_CHECKING:
    from zm.install.doctor import Finding


@click.command()
@click.option("--fix", is_flag=True, help="Apply the remedies that are safe, and check again.")
@json_option
def doctor(fix: bool, as_json: bool) -> None:
    """Check every link by using it, from the store to each client's hooks. Exits 1 on a problem."""
    paths = daemon_paths()
    findings = _examine(paths)
    tried = [finding for finding in findings if fix and not finding.ok and finding.fix]
    for finding in tried:
        with suppress(ZmError, OSError):  # The second look reports it.
            assert finding.fix
            finding.fix()
    if tried:
        with suppress(ZmError, OSError):
            adopt_locations()  # The hooks that were put back need them.
        findings = _examine(paths)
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


def _examine(paths: Paths) -> list["Finding"]:
    from zm.daemon.singleton import HeldElsewhere
    from zm.install.doctor import Finding, check_clients, check_permissions

    with ProgressBar("Checking the daemon") as bar:
        try:
            status = call("status")
        except (DaemonUnavailable, HeldElsewhere) as error:
            status, findings = {}, [Finding("daemon", False, str(error))]
        else:
            findings = _describe_status(status, paths)
        activity = {
            each["name"]: f"a hook last fired {age(seen)}" if (seen := each["last_seen"]) else "no hook has fired yet"
            for each in status.get("clients", ())
            if each["has_hooks"]
        }
        return [*findings, check_permissions(paths), *check_clients(paths, activity, bar.update)]


def _describe_status(status: Json, paths: Paths) -> list["Finding"]:
    """Puts what the daemon has found out about itself into the words of `zm status`."""
    from zm.install.doctor import Finding, check_model, check_socket

    daemon, faults = status["daemon"], {name: " ".join(texts) for name, texts in status["faults"].items()}
    findings = [Finding("daemon", True, f"pid {daemon['pid']}, version {daemon['version']}"), check_socket(paths)]

    def add(name: str, if_sound: str) -> None:
        findings.append(Finding(name, name not in faults, faults.pop(name, if_sound)))

    if status["store"]["ok"]:
        counts = status["counts"]
        held = f"{counted(counts['memories'], 'memory', 'memories')}, {counted(counts['turns'], 'turn')}"
        add("store", f"{status['store']['path']} is sound: {held}")
        findings.append(check_model(status, paths, note))
        add("consent", f"capture is {describe_consent(status['project'])}")
        if status["server"]:
            add("server", describe_server(status))
    return findings + [Finding(name, False, fault) for name, fault in faults.items()]
