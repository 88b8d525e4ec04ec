"""`zm scrub`."""

import click

from zm.base.text import counted
from zm.cli.connection import Json
from zm.cli.output import json_option, show
from zm.cli.progress import call_with_progress

_ROWS = {
    "memories": ("memory", "memories"),
    "rules": ("rule",),
    "turns": ("turn",),
    "facts": ("tool call",),
    "deliveries": ("briefing",),
}
_NOT_OURS = {
    "transcripts": "These transcripts of your clients hold what looks like a secret, and are left as they are:",
    "memory_files": "These memory files hold what looks like a secret. Edit them, and mind git's history:",
}


@click.command()
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@json_option
def scrub(dry_run: bool, as_json: bool) -> None:
    """Apply today's redaction to what was stored earlier, and name the clients' transcripts that hold secrets."""
    result = call_with_progress("Scrubbing", "scrub", dry_run=dry_run)
    show(result, as_json, *_describe(result))


def _describe(result: Json) -> list[str]:
    rows = result["rows"]
    counts = [counted(rows[table], *names) for table, names in _ROWS.items() if table in rows]
    others = sum(count for table, count in rows.items() if table not in _ROWS)
    counts += [counted(count, name) for count, name in ((others, "other row"), (len(result["files"]), "file")) if count]
    done = "Would remove secrets from" if result["dry_run"] else "Removed secrets from"
    lines = [f"{done} {', '.join(counts)}." if counts else "Today's redaction finds no secret in what is stored."]
    lines += [*(f"  {file}" for file in result["files"]), *result["damaged_copies"]]
    for field, heading in _NOT_OURS.items():
        if result[field]:
            lines += [heading, *(f"  {file}" for file in result[field])]
    if counts or any(result[field] for field in _NOT_OURS):
        lines.append("A secret that has been on disk is safe again only once you have replaced it.")
    return lines
