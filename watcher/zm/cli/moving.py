"""`zm export --all`, the import of such a file, and `zm project adopt`."""

import json
import os
import shutil
import sys
import tempfile

import click

from zm.base import export_frame
from zm.base.files import make_private_folder
from zm.base.text import counted
from zm.cli.capture import client_homes
from zm.cli.connection import call
from zm.cli.output import json_option, note, show
from zm.cli.progress import ProgressBar, call_with_progress
from zm.install.locations import command_paths

_MOST_NAMED = 20


def export_all() -> None:
    frame, start, output = export_frame.Frame(), [0, 0], sys.stdout.buffer
    with ProgressBar("Exporting"):
        page = call("export_page", start=start)
        output.write(export_frame.opening() + b"\n")
        while True:
            for line in page["lines"]:
                # Escaped, since some programs take these for line ends.
                escaped = line.translate({0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}).encode()
                frame.add(escaped)
                output.write(escaped + b"\n")
            if page["next"] is None:
                break
            page = call("export_page", start=page["next"])
    output.write(json.dumps(frame.closing()).encode() + b"\n")
    output.flush()


def import_all(file: str, start: bytes, *, dry_run: bool, as_json: bool) -> None:
    """`start` is what has been read of standard input already."""
    if file == "-":
        make_private_folder(state := command_paths().state)
        with tempfile.NamedTemporaryFile(dir=state, prefix="import-") as copy:  # The file is read twice.
            copy.write(start)
            shutil.copyfileobj(sys.stdin.buffer, copy)
            copy.flush()
            result = call_with_progress("Importing", "import_all", path=copy.name, name="The input", dry_run=dry_run)
    else:
        result = call_with_progress("Importing", "import_all", path=os.path.abspath(file), name=file, dry_run=dry_run)
    rules = f", {counted(result['standing_rules'], 'standing rule')}" if result["standing_rules"] else ""
    lines = [
        f"{'It holds' if dry_run else 'Imported'} {counted(result['imported'], 'memory', 'memories')}{rules} and "
        f"{counted(result['turns'], 'turn')}, of {counted(result['projects'], 'project')}."
    ]
    lines += [] if dry_run else ["Consent does not travel: run `zm capture on` where you want new sessions kept."]
    if result["to_adopt"] and not dry_run:
        lines.append("These have no git remote. In each one's new folder, run:")
        lines += [f"  zm project adopt {each}" for each in result["to_adopt"][:_MOST_NAMED]]
    show(result, as_json, *lines)
    for name in result["left_out"]:
        note(f"The sessions of {name} were left out, since you have refused it here.")


@click.command()
@click.argument("name", metavar="PATH_OR_REMOTE")
@json_option
def adopt(name: str, as_json: bool) -> None:
    """Join to this project what was recorded under another folder or remote, which may be gone.

    With capture on, the clients' earlier transcripts from there are read too. It cannot be undone.
    """
    result = call_with_progress("Looking at transcripts", "adopt_project", name=name, environment=client_homes())
    joined = f"{counted(result['memories'], 'memory', 'memories')} and {counted(result['sessions'], 'session')}"
    lines = [f"{result['adopted']} is now part of {result['project']}, and brings {joined}."]
    if result["unread"]:
        lines.append(
            f"`zm capture on` and `zm backfill` would read {counted(result['unread'], 'transcript')} from there."
        )
    show(result, as_json, *lines)
