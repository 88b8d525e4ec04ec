"""`zm logs`."""

import time
from pathlib import Path

import click

from zm.base.paths import find_paths
from zm.cli.output import json_option, say, show

_POLL_SECONDS = 0.5


@click.command()
@click.option("-n", "--lines", "count", type=click.IntRange(0), default=50, show_default=True, help="How many lines.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing new lines, until interrupted.")
@json_option
def logs(count: int, follow: bool, as_json: bool) -> None:
    """Show the end of the daemon's log. It holds no conversation text, and needs no running daemon."""
    if follow and as_json:
        raise click.UsageError("Give either --follow or --json.")
    file = find_paths().log_file
    current = _lines_of(file)
    lines = [*_lines_of(Path(f"{file}.1")), *current][-count:] if count else []
    show({"path": str(file), "lines": lines}, as_json, *lines if lines or current or follow else [f"{file} is empty."])
    while follow:
        time.sleep(_POLL_SECONDS)
        printed, current = current, _lines_of(file)
        has_rotated = current[: len(printed)] != printed
        say(*current if has_rotated else current[len(printed) :])


def _lines_of(file: Path) -> list[str]:
    try:
        return file.read_text(encoding="utf-8", errors="replace").splitlines()
    except FileNotFoundError:
        return []
