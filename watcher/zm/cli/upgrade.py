"""`zm upgrade`."""

import os
import subprocess
import sys

import click

from zm import __version__
from zm.base.files import locked
from zm.base.redaction import redact
from zm.cli.output import json_option, show
from zm.cli.progress import ProgressBar
from zm.install.locations import command_paths


@click.command()
@click.argument("source", required=False)
@click.option("--server", "with_server", is_flag=True, help="Add the packages that `zm serve` needs.")
@json_option
def upgrade(source: str | None, with_server: bool, as_json: bool) -> None:
    """Install the newest version, and mend the clients' entries. If that fails, this version stays.

    SOURCE is a clone or a git URL. Default: the clone that this one came from or, once that is gone, its remote.
    """
    from zm.daemon import singleton
    from zm.install import upgrading

    paths, source = command_paths(), upgrading.find_source(source)

    def stop_daemon() -> None:
        singleton.stop(paths)

    with locked(paths.home / ".local/bin"), ProgressBar("Upgrading") as bar:  # The deploy scripts take that lock too.
        version = upgrading.upgrade(
            paths, source, with_server=with_server, step=lambda name: bar.update(name, 0, 0), stop_daemon=stop_daemon
        )
        # From here on the files are the new version's, so it does the rest.
        bar.update("Mending the clients' entries", 0, 0)
        for arguments in (["zm.install.upgrading"], ["zm", "daemon", "restart"], ["zm", "doctor", "--fix"]):
            doctor = subprocess.run(
                [sys.executable, "-I", "-m", *arguments], capture_output=True, stdin=subprocess.DEVNULL
            )
    result = {"version": version, "was": __version__, "source": redact(source), "ok": doctor.returncode == 0}
    lines = [f"Installed version {version} from {result['source']}; it was {__version__}."]
    lines += (
        ["That clone is taken as it is, so `git pull` there first."]
        if version == __version__ and os.path.isdir(source)
        else []
    )
    lines.append(
        "Restart your clients." if result["ok"] else "Restart your clients, and see what `zm doctor` has found."
    )
    show(result, as_json, *lines)
