"""OpenCode 1 and 2, and Kilo, which is built on the first. One plugin serves all three."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from zm import NAME
from zm.capture.mirror import mirror_format
from zm.clients import plugin
from zm.clients.client import CLIENT_VARIABLE, Client, Opening, PayloadFields, Setup
from zm.clients.config_entries import ConfigEntry, ListItem, Server
from zm.clients.guidance import AGENTS_FILE, command_files, rule_file, shared_rule
from zm.clients.toolset import Toolset
from zm.sessions.events import Moment, Profile

_TOOLS = Toolset(
    shell=("bash", "shell"),
    edit=("edit", "write", "multiedit", "patch", "apply_patch"),
    read=("read",),
    search=("grep", "glob"),
    todos=("todowrite", "content"),
)
_QUOTED = re.compile(r'"((?>(?:[^"\\]|\\.)*))"', re.DOTALL)


def _unquoted(prompt: str) -> str:
    """`run` puts quotes round an argument that has a space."""
    quoted = _QUOTED.fullmatch(prompt.strip())
    return quoted[1].replace('\\"', '"') if quoted and " " in quoted[1] else prompt


_DIALECT = plugin.Dialect("plugins/opencode.js", _TOOLS, shows_lines=True, typed=_unquoted)


def _config_file(folder: Path, name: str, *, is_global: bool) -> Path:
    """Returns the file that has our entries already, or else the one that the user has."""
    plain, commented = folder / f"{name}.json", folder / f"{name}.jsonc"
    # Of the global files, the last to have `instructions` replaces the others' list. So ours join that one.
    layers = [folder / "config.json", plain, commented, folder / "opencode.json", folder / "opencode.jsonc"]
    signs = (b"/zm_shims/", b'"instructions"') if is_global else (b"/zm_shims/",)
    for sign in signs:
        for file in reversed(layers if is_global else [commented, plain]):
            with suppress(OSError):
                if sign in file.read_bytes():
                    return file
    return commented if commented.exists() else plain


def _config(name: str, setup: Setup) -> list[ConfigEntry]:
    folder = setup.project / f".{name}" if setup.project else setup.home
    config = _config_file(folder, name, is_global=not setup.project)
    server = {"type": "local", "command": list(setup.commands.relay), "environment": {CLIENT_VARIABLE: name}}
    if setup.project:
        rule = shared_rule(setup.project, name, (AGENTS_FILE, "CLAUDE.md"))
    else:  # Not in an AGENTS.md here, which would hide ~/.claude/CLAUDE.md.
        rule = [rule_file(folder / f"{NAME}.md"), ListItem(config, ("instructions",), str(folder / f"{NAME}.md"))]
    return [
        _DIALECT.plugin_file(folder / f"plugins/{NAME}.js", setup.commands),
        Server(config, ("mcp",), server),
        *rule,
        *command_files(folder / "commands", "$ARGUMENTS"),
    ]


def _client(name: str, title: str, tested: str, limits: tuple[str, ...], aliases: tuple[str, ...]) -> Client:
    return Client(
        profile=Profile(name, title, plugin.capabilities(shows_lines=True, anchors=True)),
        tested=tested,
        limits=limits,
        home_variable="XDG_CONFIG_HOME",
        below_variable=name,
        default_home=f".config/{name}",
        programs=(name, *aliases),
        opening=Opening(("--prompt",), ("--session", "{}")),
        aliases=aliases,
        moments=(*plugin.MOMENTS, Moment.SUBAGENT_START, Moment.BEFORE_COMPACTION, Moment.END),
        parse_hook=_DIALECT.parse_hook,
        format_reply=_DIALECT.format_reply,
        payload=PayloadFields(others=("source",)),
        transcripts=mirror_format(name),
        config=partial(_config, name),
        left_for_user=lambda _setup: (f"Restart {title}.",),
    )


OPENCODE = _client(
    "opencode",
    "OpenCode",
    "1.19.5, driven in CI; 2.2.5, run outside CI",
    (
        "Lines for you are toasts in version 1's terminal interface, which was not run. Version 2 shows none.",
        "Version 2 offers MCP tools through a script, so what the agent recalls there is not counted in the receipt.",
        "Version 1 also adds the session briefing to its requests for a title or a summary.",
        "Quotes round a whole prompt are not captured, since `run` adds them.",
    ),
    ("opencode2",),
)
KILO = _client(
    "kilo",
    "Kilo",
    "7.7.7, command line, run outside CI",
    ("It has OpenCode's plugin, and the limits of version 1. The editor extension was not run.",),
    ("kilocode",),
)
