"""Cline, by way of a plugin: the replies of its file hooks are ignored at the start and at a prompt."""

import re

from zm import NAME
from zm.capture.mirror import mirror_format
from zm.clients import plugin
from zm.clients.client import CLIENT_VARIABLE, JSON_FILES, Client, PayloadFields, Setup
from zm.clients.config_entries import ConfigEntry, Server
from zm.clients.guidance import command_files, rule_file, shared_rule
from zm.clients.toolset import Toolset
from zm.sessions.events import Profile

_TOOLS = Toolset(
    shell=("run_commands",),
    edit=("editor", "apply_patch"),
    read=("read_files",),
    search=("search_codebase",),
    exit_line=r"\nCommand exited with code (\d{1,3})",
)
_USER_INPUT = re.compile(r"<user_(input|command)\b[^>]{0,200}>(.*)</user_\1>", re.DOTALL)


def _typed(prompt: str) -> str:
    """Cline's own reminders have the person's role too, but not this wrapper."""
    wrapped = _USER_INPUT.match(prompt.lstrip())
    return wrapped[2] if wrapped else ""


_DIALECT = plugin.Dialect("plugins/cline.js", _TOOLS, shows_lines=False, typed=_typed)


def _config(setup: Setup) -> list[ConfigEntry]:
    folder = setup.project / ".cline" if setup.project else setup.home
    rule = rule_file(folder / f"rules/{NAME}.md")
    servers = setup.config_file or setup.home / "data/settings/cline_mcp_settings.json"
    return [
        _DIALECT.plugin_file(folder / f"plugins/{NAME}.js", setup.commands),
        Server(servers, ("mcpServers",), setup.commands.server(env={CLIENT_VARIABLE: "cline"})),
        *(shared_rule(setup.project, "cline", otherwise=rule) if setup.project else [rule]),
        *command_files(folder / "workflows"),
    ]


CLIENT = Client(
    profile=Profile("cline", "Cline", plugin.capabilities(shows_lines=False)),
    tested="3.0.76, command line, run outside CI",
    limits=(
        "The editor extension was not run, and may load no plugin. `--config` can name its MCP settings.",
        "It reports no compaction. The session briefing is in every request anyway, but is not renewed.",
        "With `--project`, the MCP server is still registered for all projects. The hand-off has no to-dos.",
    ),
    home_variable="CLINE_DIR",
    default_home=".cline",
    programs=("cline",),
    config_suffixes=JSON_FILES,
    moments=plugin.MOMENTS,
    parse_hook=_DIALECT.parse_hook,
    format_reply=_DIALECT.format_reply,
    payload=PayloadFields(others=("source",)),
    transcripts=mirror_format("cline"),
    config=_config,
    left_for_user=lambda _setup: ("Restart Cline.",),
)
