"""Writes the files that follow from the source. With --check it only fails if any is out of date."""

import json
import re
import sys
from pathlib import Path

import click
from pydantic.alias_generators import to_camel

from zm.api.catalog import TOOLS
from zm.base.settings import Settings
from zm.briefing.instructions import memory_first_rule
from zm.cli.main import zm
from zm.clients.client import Commands, Setup
from zm.clients.config_entries import Block, Hooks, OwnFile, Server
from zm.clients.table import CLIENTS
from zm.install.bundle import deploy_script
from zm.sessions.events import Moment, Reply
from zm_shims.offline import FOR_MODEL, FOR_PERSON

ROOT = Path(__file__).parents[1]
_MOMENT_NAMES = {Moment.SESSION_START: "next start", Moment.STOP: "after a save", Moment.END: "session's end"}


def dialects():
    """What the hook shim needs to answer each client without the daemon."""
    signatures = {name: client.payload.signature for name, client in CLIENTS.items() if client.payload.signature}
    described = {}
    for name, client in CLIENTS.items():
        fields = client.payload
        replies = dict.fromkeys(
            (Moment.SESSION_START, Moment.PROMPT),
            (Reply(), Reply(FOR_MODEL), Reply("", FOR_PERSON), Reply(FOR_MODEL, FOR_PERSON)),
        ) | {Moment.BEFORE_TOOL: (Reply(), Reply(refusal=FOR_MODEL))}
        described[name] = {
            "session": fields.session,
            "folder": fields.folder,
            "spooled": [fields.session, fields.folder, *fields.others],
            "foreign": [field for owner, field in signatures.items() if owner != name],
            "replies": {
                moment: [client.format_reply(moment, reply).decode() for reply in replies.get(moment, [Reply()])]
                for moment in client.moments
            },
        }
    return json.dumps(described, indent=1) + "\n"


def table(heading, rows):
    cells = [heading, ["---"] * len(heading), *rows]
    return "".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |\n" for row in cells)


def _yes(condition):
    return "Yes" if condition else "No"


def _entries(client):
    commands = Commands(["shim"], "state", ["relay"], ["zm"], {}, denies_tools=False)
    return client.config(Setup(Path("~", client.default_home), False, None, None, commands, Path("~")))


def _files(client, is_wanted):
    """As on Linux, wherever this runs."""
    names = (str(entry.file) for entry in _entries(client) if is_wanted(entry))
    return ", ".join(f"`{name.replace('Library/Application Support', '.config')}`" for name in names)


def _briefs(client, moment):
    return client.profile.can.briefed_at is not None and moment in client.moments


def _session_briefing(client):
    if client.profile.can.briefed_at:
        return f"{client.profile.can.context_limit:,} {_unit(client.profile.can.measure)}"
    if client.only_in_projects:
        return "No" if client.moments else "In a file"
    return "If the agent calls `build_context`"


def _capture(client):
    form = client.transcripts
    return "Mirror" if form.is_mirror else "Transcripts" if form.folders(Path()) else "No"


def _for_command(client):
    return (
        "Before it" if client.profile.can.may_deny_tools else "After it" if _briefs(client, Moment.AFTER_TOOL) else "No"
    )


def _is_rule(entry):
    return isinstance(entry, Block | OwnFile) and memory_first_rule() in entry.text


_ABILITIES = {
    "Tested": lambda client: client.tested,
    "Session briefing": _session_briefing,
    "Task briefing": lambda client: _yes(_briefs(client, Moment.PROMPT)),
    "Tool notes": lambda client: _yes(_briefs(client, Moment.AFTER_TOOL)),
    "Path recall by denying": lambda client: _yes(client.profile.can.may_deny_tools),
    "Memories for a command": _for_command,
    "Guard": lambda client: _yes(client.profile.can.blocks_tools),
    "Subagent briefing": lambda client: _yes(_briefs(client, Moment.SUBAGENT_START)),
    "Compaction note": lambda client: _yes(client.profile.can.summariser_hears_hooks),
    "Capture": _capture,
    "Receipt line": lambda client: (
        ", ".join(map(_MOMENT_NAMES.get, client.profile.can.shows_receipt_at)).capitalize() or "No"
    ),
}
_PLACES = {
    "Hooks": lambda client: (
        _files(client, lambda entry: isinstance(entry, Hooks)) or ("A plugin" if client.moments else "None")
    ),
    "MCP server": lambda client: _files(client, lambda entry: isinstance(entry, Server)),
    "Rule": lambda client: _files(client, _is_rule) or "See its limits",
    "Slash commands": lambda client: _yes(_files(client, lambda entry: "zm-recall" in str(entry.file))),
    "Moved by": lambda client: (
        ", ".join(f"`{way}`" for way in (client.home_variable, client.config_suffixes and "--config") if way)
        or "Nothing"
    ),
}


def _by_client(columns, clients):
    rows = [[f"{each.profile.title} (`{each.name}`)", *(cell(each) for cell in columns.values())] for each in clients]
    return table(["Client", *columns], rows)


def matrix():
    return _by_client(_ABILITIES, CLIENTS.values())


def places():
    return _by_client(_PLACES, [client for client in CLIENTS.values() if not client.only_in_projects])


def limits():
    return "\n".join(
        f"### {client.profile.title}\n\n" + "".join(f"- {limit}\n" for limit in client.limits)
        for client in CLIENTS.values()
        if client.limits
    )


def _unit(measure):
    return {"utf16_units": "UTF-16 units", "utf8_bytes": "bytes", "len": "characters"}[measure.__name__]


def commands(command=zm, parent=None, name="zm"):
    context = click.Context(command, parent, name, terminal_width=110, **command.context_settings)
    text = f"### {context.command_path}\n\n```\n{command.get_help(context)}\n```\n" if parent else ""
    names = command.list_commands(context) if isinstance(command, click.Group) else []
    children = {name: command.get_command(context, name) for name in names}
    return "\n".join(filter(None, [text, *(commands(child, context, name) for name, child in children.items())]))


def index():
    """Groups the commands as `zm --help` does."""
    listing = zm.get_help(click.Context(zm, None, "zm", terminal_width=200, max_content_width=200))
    groups = re.findall(r"^(?!Options)([A-Z].*):\n((?:  .*\n?)+)", listing, re.MULTILINE)
    rows = [
        [title, ", ".join(f"[`{name}`](#zm-{name})" for name in re.findall(r"^  (\w+)", lines, re.MULTILINE))]
        for title, lines in groups
    ]
    return table(["For", "Commands"], rows)


def settings():
    rows = [
        [f"`{to_camel(name)}`", f"`{json.dumps(field.default)}`", field.description]
        for name, field in Settings.model_fields.items()
    ]
    return table(["Setting", "Default", "Meaning"], rows)


def tools():
    def arguments(schema):
        required = schema.get("required", ())
        names = sorted(schema["properties"], key=lambda name: name not in required)
        return ", ".join(f"**`{name}`**" if name in required else f"`{name}`" for name in names)

    rows = [[f"`{name}`", arguments(each.input_schema), each.description] for name, each in TOOLS.items()]
    return table(["Tool", "Arguments (required in bold)", "Does"], rows)


def filled(page):
    """With each part between <!-- NAME --> and <!-- end --> made anew."""
    parts = {part.__name__: part for part in (matrix, places, limits, index, commands, settings, tools)}
    return re.sub(
        r"(<!-- (\w+) -->\n).*?(<!-- end -->)",
        lambda found: found[1] + parts[found[2]]() + found[3],
        (ROOT / page).read_text(),
        flags=re.DOTALL,
    )


def generated():
    files = {"shims/zm_shims/dialects.json": dialects()}
    files |= {page: filled(page) for page in ("docs/clients.md", "docs/reference.md")}
    helper = "../bundles/zm_bundles/deploy-common.sh"
    return files | {f"scripts/deploy-zm-{name}.sh": deploy_script(name, helper) for name in CLIENTS}


@click.command(help=__doc__)
@click.option("--check", is_flag=True)
def main(check):
    files = {ROOT / name: text for name, text in generated().items()}
    outdated = {file: text for file, text in files.items() if not file.exists() or file.read_text() != text}
    if check and outdated:
        sys.exit(f"Out of date: {', '.join(map(str, outdated))}. Run scripts/generate.py.")
    for file, text in outdated.items():
        file.write_text(text)
        file.chmod(0o755 if file.suffix == ".sh" else 0o644)


if __name__ == "__main__":
    main()
