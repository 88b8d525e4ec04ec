"""`zm import` and `zm export`."""

import json
import os
import sys
from contextlib import suppress

import click

from zm.base.export_frame import is_whole_export
from zm.base.text import clip, counted, one_line
from zm.cli import completers
from zm.cli.moving import export_all, import_all
from zm.cli.output import json_option, note, show
from zm.cli.progress import call_with_progress

_MOST_FAULTS_SHOWN = 50
_START_BYTES = 1 << 16


@click.command("import")
@click.argument("files", nargs=-1, required=True, metavar="FILE...", shell_complete=completers.files)
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and save nothing.")
@json_option
def import_files(files: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Import memories from JSON Lines or Markdown, such as CLAUDE.md, AGENTS.md or Claude Code's memory folder.

    FILE may be a folder, the output of `zm export --all`, or - for standard input.
    What is known, or was forgotten, is skipped. Importing Markdown
    again follows its edits and deletions. Standing rules come only from an export that you name or pipe in.
    """
    starts = {file: _start_of(file) for file in files}
    if whole := next((file for file in files if is_whole_export(starts[file])), None):
        if len(files) > 1:
            raise click.UsageError(f"{whole} is a whole export. Import it by itself.")
        import_all(whole, starts[whole], dry_run=dry_run, as_json=as_json)
        return
    text = (starts["-"] + sys.stdin.buffer.read()).decode(errors="replace") if "-" in files else None
    result = call_with_progress(
        "Importing",
        "import_files",
        paths=[os.path.abspath(file) for file in files if file != "-"],
        text=text,
        dry_run=dry_run,
    )
    faults = result["errors"]
    lines = [f"[{each['kind']}] {clip(one_line(each['content']), 200)}" for each in result.get("memories", ())]
    lines.append(f"{'Would import' if dry_run else 'Imported'} {counted(result['imported'], 'memory', 'memories')}.")
    lines += [f"Skipped {result['known']:,}, known already or forgotten."] if result["known"] else []
    lines += [f"Skipped {counted(len(faults), 'bad line')}."] if faults else []
    lines += [f"As a standing rule: {one_line(rule['text'])}" for rule in result["rules"]]
    replaced = sum(edit["replaced"] for edit in result["edited"])
    lines += [f"Replacing {replaced:,} whose text or heading has changed."] if replaced else []
    lines += [f"Retiring {len(result['removed']):,} whose text was deleted."] if result["removed"] else []
    show(result, as_json, *lines)
    for file, names in list(result["ignored_fields"].items())[:_MOST_FAULTS_SHOWN]:
        note(f"{file}: ignored {'the field' if len(names) == 1 else 'the fields'} {', '.join(names)}.")
    for edit in [edit for edit in result["edited"] if not edit["replaced"]][:_MOST_FAULTS_SHOWN]:
        outcome = "would be" if dry_run else "is now"
        note(f"{edit['source']} looks like an edit of {edit['old_id']}, which {outcome} disputed. See `zm review`.")
    for fault in faults[:_MOST_FAULTS_SHOWN]:
        note(f"{fault['file']}, line {fault['line']}: {fault['error']}")
    if faults and not result["imported"] and not result["known"]:
        raise SystemExit(1)


def _start_of(file: str) -> bytes:
    if file == "-":
        return sys.stdin.buffer.read(_START_BYTES)
    with suppress(OSError), open(file if os.path.isfile(file) else os.devnull, "rb") as opened:
        return opened.read(_START_BYTES)
    return b""


@click.command()
@click.option("--all", "everything", is_flag=True, help="Every project's memories and sessions, for another machine.")
@json_option
def export(everything: bool, as_json: bool) -> None:
    """Print this project's current memories, and your personal and core ones, as JSON Lines.

    Each line carries its memory's standing rule and dispute, if it has them.
    """
    if everything and as_json:
        raise click.UsageError("--all always prints JSON Lines. Leave out --json.")
    if everything:
        export_all()
        return
    result = call_with_progress("Exporting", "export")
    show(result, as_json)
    for memory in () if as_json else result["memories"]:
        # Escaped, since some programs take these for line ends.
        line = json.dumps(memory, ensure_ascii=False)
        click.echo(line.translate({0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}).encode())
