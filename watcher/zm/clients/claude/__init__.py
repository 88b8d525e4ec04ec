"""Claude Code."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from zm import NAME
from zm.briefing.budget import utf16_units
from zm.briefing.instructions import memory_first_rule
from zm.capture.entries import TranscriptFormat
from zm.clients import hook_json
from zm.clients.claude.transcript import TOOLS, Reader, is_bulk, recognises
from zm.clients.claude.typed_text import typed_text
from zm.clients.client import Client, Opening, Setup
from zm.clients.config_entries import ConfigEntry, Hooks, ListItem, Member, OwnFile, Server
from zm.clients.marketplace import MARKETPLACE, PLUGIN_ID, PLUGIN_PATH, json_file, plugin_files
from zm.clients.records import optional_string
from zm.clients.toolset import Outcome
from zm.sessions.events import Capabilities, Moment, Profile, Reply, ToolUse

_LONGEST_PROJECT_NAME = 200
# Not after a compaction: the session start that announces one comes first.
_HOOKS = {
    Moment.SESSION_START: None,
    Moment.PROMPT: None,
    Moment.BEFORE_TOOL: "Bash",
    Moment.AFTER_TOOL: "|".join(["Bash", "Read", "Grep", "Glob", *TOOLS.edit]),
    Moment.TOOL_FAILED: "Bash",
    Moment.SUBAGENT_START: None,
    Moment.BEFORE_COMPACTION: None,
    Moment.STOP: None,
    Moment.END: None,
}


def _read_tool(moment: Moment, payload: dict[str, Any]) -> ToolUse | None:
    if payload.get("is_interrupt"):
        return None
    error = (optional_string(payload.get("error")) or "").partition("\n")[2]  # After the exit code.
    return TOOLS.use(payload.get("tool_name"), payload["tool_input"], Outcome(error, moment == Moment.TOOL_FAILED))


def _format_reply(moment: Moment, reply: Reply) -> bytes:
    if moment == Moment.BEFORE_COMPACTION:  # The summariser gets plain output.
        return reply.for_model.encode()
    return hook_json.format_reply(moment, reply)


def _config(setup: Setup) -> list[ConfigEntry]:
    every_call = {Moment.BEFORE_TOOL: "|".join(["Bash", "Read", *TOOLS.edit])}
    matchers = _HOOKS | every_call if setup.commands.checks_every_call else _HOOKS
    hooks = hook_json.groups(matchers, setup.commands, warns=True)
    # Without alwaysLoad the model sees only the tools' names until it searches for them.
    server = {"type": "stdio", **setup.commands.server(alwaysLoad=True)}
    if setup.project:
        settings = setup.project / ".claude/settings.local.json"
        return [
            Hooks(settings, hooks, "disableAllHooks"),
            ListItem(settings, ("enabledMcpjsonServers",), NAME, overridden_by=("disabledMcpjsonServers",)),
            Server(setup.project / ".mcp.json", ("mcpServers",), server),
            OwnFile(setup.project / f".claude/rules/{NAME}.md", memory_first_rule()),
        ]
    settings = setup.home / "settings.json"
    # These stay outside a plugin, which can hold no rule and would put its own name into the tools' names.
    always: list[ConfigEntry] = [
        Server((setup.home if setup.moved else setup.home.parent) / ".claude.json", ("mcpServers",), server),
        OwnFile(setup.home / f"rules/{NAME}.md", memory_first_rule()),
    ]
    if setup.marketplace is None:
        return [Hooks(settings, hooks, "disableAllHooks"), *always]
    listing = {"name": MARKETPLACE, "owner": {"name": NAME}, "plugins": [{"name": NAME, "source": f"./{PLUGIN_PATH}"}]}
    source = {"source": {"source": "directory", "path": str(setup.marketplace)}}
    return [
        json_file(setup.marketplace / ".claude-plugin/marketplace.json", listing),
        *plugin_files(setup.marketplace / PLUGIN_PATH, ".claude-plugin", hooks),
        Hooks(settings, {}, "disableAllHooks"),
        Member(settings, ("extraKnownMarketplaces",), MARKETPLACE, source),
        Member(settings, ("enabledPlugins",), PLUGIN_ID, True),
        *always,
    ]


def _notes_folders(home: Path, main_checkout: str) -> list[Path]:
    """It names a project after its main checkout, and cuts a long name short before a hash."""
    name = re.sub(r"[^A-Za-z0-9]", lambda found: "-" * utf16_units(found[0]), main_checkout)
    if len(name) <= _LONGEST_PROJECT_NAME:
        return [home / "projects" / name / "memory"]
    found = list(home.glob(f"projects/{name[:_LONGEST_PROJECT_NAME]}-*/memory"))
    return found if len(found) == 1 else []


CLIENT = Client(
    profile=Profile(
        name="claude",
        title="Claude Code",
        can=Capabilities(
            context_limit=10_000,
            measure=utf16_units,
            instructions_are_capped=True,
            summariser_hears_hooks=True,
            transcript_tracks_branch=True,
            may_deny_tools=True,
            blocks_tools=True,
            shows_receipt_at=(Moment.SESSION_START, Moment.STOP),
        ),
    ),
    tested="2.1.358, driven in CI",
    limits=("Lines for you, such as the receipt, show only in the terminal interface.",),
    moments=_HOOKS,
    has_plugin_route=True,
    notes_folders=_notes_folders,
    refuses_comments=True,
    programs=("claude",),
    opening=Opening(("--",), ("--resume", "{}")),
    aliases=("claude-code",),
    mcp_names=("claude-code",),
    home_variable="CLAUDE_CONFIG_DIR",
    default_home=".claude",
    parse_hook=partial(hook_json.parse_hook, _read_tool, typed_text),
    format_reply=_format_reply,
    calling_session=lambda _metadata, environment: environment.get("CLAUDE_CODE_SESSION_ID"),
    transcripts=TranscriptFormat(
        "claude", lambda home: [home / "projects"], recognises, Reader, is_bulk, typed=typed_text
    ),
    config=_config,
    left_for_user=lambda _setup: (
        "Restart Claude Code. It asks before it first uses each memory tool. Allow remember, recall and the like for "
        "good, but let it go on asking before share, forget and promote_rule.",
    ),
)
