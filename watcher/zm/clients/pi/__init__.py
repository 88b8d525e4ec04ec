"""Pi, by way of an extension."""

from zm import NAME
from zm.clients import plugin
from zm.clients.client import CLIENT_VARIABLE, Client, Opening, PayloadFields, Setup
from zm.clients.config_entries import ConfigEntry, Server
from zm.clients.guidance import AGENTS_FILE, command_files, shared_rule
from zm.clients.pi.transcript import FORMAT, TOOLS
from zm.sessions.events import Moment, Profile

_DIALECT = plugin.Dialect("plugins/pi.js", TOOLS, shows_lines=True)
_RULE_FILES = ("AGENTS.override.md", AGENTS_FILE, "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


def _config(setup: Setup) -> list[ConfigEntry]:
    folder = setup.project / ".pi" if setup.project else setup.home
    # With any other exposure, the tools are not declared to the model.
    server = setup.commands.server(env={CLIENT_VARIABLE: "pi"}, exposure="direct")
    return [
        _DIALECT.plugin_file(folder / f"extensions/{NAME}.js", setup.commands),
        Server(folder / "mcp.json", ("mcpServers",), server),
        *shared_rule(setup.project or folder, "pi", _RULE_FILES),
        *command_files(folder / "prompts", "$ARGUMENTS"),
    ]


CLIENT = Client(
    profile=Profile("pi", "Pi", plugin.capabilities(shows_lines=True, is_mirrored=False)),
    tested="1.10.0, driven in CI",
    limits=("Lines for you are notifications, which `--print` does not show. The hand-off has no to-dos.",),
    home_variable="PI_CODING_AGENT_DIR",
    default_home=".pi/agent",
    programs=("pi",),
    opening=Opening(("--",), ("--session", "{}")),
    moments=(*plugin.MOMENTS, Moment.BEFORE_COMPACTION, Moment.END),
    parse_hook=_DIALECT.parse_hook,
    format_reply=_DIALECT.format_reply,
    payload=PayloadFields(others=("transcript_path", "source")),
    transcripts=FORMAT,
    config=_config,
    left_for_user=lambda setup: (f"Restart Pi{f', and trust {setup.project} when it asks' if setup.project else ''}.",),
)
