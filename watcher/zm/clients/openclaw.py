"""OpenClaw, by way of a plugin."""

from dataclasses import replace

from zm import NAME
from zm.capture.mirror import mirror_format
from zm.clients import plugin
from zm.clients.client import CLIENT_VARIABLE, JSON_FILES, Client, PayloadFields, Setup, no_projects
from zm.clients.config_entries import ConfigEntry, Member, Server
from zm.clients.guidance import AGENTS_FILE, rule_block
from zm.clients.marketplace import MANIFEST, json_file
from zm.clients.toolset import Toolset
from zm.sessions.events import Moment, Profile

_TOOLS = Toolset(shell=("exec",), edit=("write", "edit", "apply_patch"))
_DIALECT = plugin.Dialect("plugins/openclaw.js", _TOOLS, shows_lines=False)


def _config(setup: Setup) -> list[ConfigEntry]:
    folder, config = setup.home / "extensions" / NAME, setup.config_file or setup.home / "openclaw.json"
    manifest = {"id": NAME, **MANIFEST, "activation": {"onStartup": True}, "configSchema": {"type": "object"}}
    rules = setup.home / "workspace" / AGENTS_FILE
    return [
        _DIALECT.plugin_file(folder / "index.js", setup.commands),
        json_file(folder / "package.json", {**MANIFEST, "type": "module", "openclaw": {"extensions": ["./index.js"]}}),
        json_file(folder / "openclaw.plugin.json", manifest),
        Member(config, ("plugins", "entries"), NAME, {"enabled": True, "hooks": {"allowConversationAccess": True}}),
        Server(config, ("mcp", "servers"), setup.commands.server(env={CLIENT_VARIABLE: "openclaw"})),
        # OpenClaw writes its own first, but only if there is none.
        *([rule_block(rules, "openclaw")] if rules.exists() else []),
    ]


CLIENT = Client(
    profile=Profile("openclaw", "OpenClaw", replace(plugin.capabilities(shows_lines=False), may_deny_tools=False)),
    tested="2026.9.6, one `agent --local` run; **its gateway was not run**",
    limits=(
        "The project is the agent's workspace. **Whoever can message that agent can be told what its briefing holds.**",
        "With capture on, every prompt to that agent counts as yours, whoever sent it.",
        "The rule goes into the default workspace's `AGENTS.md`, once OpenClaw has written that.",
        "Its config must be JSON, with or without comments. JSON5's bare keys are refused, and nothing is changed.",
    ),
    home_variable="OPENCLAW_STATE_DIR",
    default_home=".openclaw",
    programs=("openclaw",),
    config_suffixes=JSON_FILES,
    objection=no_projects,
    moments=(
        Moment.SESSION_START,
        Moment.PROMPT,
        Moment.BEFORE_TOOL,
        Moment.BEFORE_COMPACTION,
        Moment.STOP,
        Moment.END,
    ),
    parse_hook=_DIALECT.parse_hook,
    format_reply=_DIALECT.format_reply,
    payload=PayloadFields(others=("source",)),
    transcripts=mirror_format("openclaw"),
    config=_config,
    left_for_user=lambda _setup: (f"Restart OpenClaw's gateway. If its config has plugins.allow, add {NAME} to it.",),
)
