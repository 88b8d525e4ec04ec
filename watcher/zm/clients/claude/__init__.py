"""Claude Code."""

from functools import partial
from pathlib import Path
from typing import Any

from zm import NAME
from zm.briefing.events import Capabilities, Moment, Profile, Reply, ToolKind, ToolUse, utf16_units
from zm.capture.entries import TranscriptFormat
from zm.clients import hook_json
from zm.clients.claude.transcript import EDITING_TOOLS, Reader, recognises
from zm.clients.client import Client, Commands, ConfigEntry, HookGroups, OwnFile, ServerEntry
from zm.clients.records import optional_string
from zm.tools.instructions import memory_first_rule

# Not after a compaction: the session start that announces one comes first.
_HOOKS = {
    Moment.SESSION_START: None,
    Moment.PROMPT: None,
    Moment.BEFORE_TOOL: "|".join(["Read", *EDITING_TOOLS]),
    Moment.AFTER_TOOL: "|".join(["Bash", "Read", "Grep", "Glob", *EDITING_TOOLS]),
    Moment.TOOL_FAILED: "Bash",
    Moment.SUBAGENT_START: None,
    Moment.BEFORE_COMPACTION: None,
    Moment.STOP: None,
    Moment.END: None,
}


def _read_tool(moment: Moment, payload: dict[str, Any]) -> ToolUse | None:
    name, given = payload.get("tool_name"), payload["tool_input"]
    if name == "Bash" and not payload.get("is_interrupt"):
        error = (optional_string(payload.get("error")) or "").partition("\n")[2]  # After the exit code.
        command = optional_string(given.get("command")) or ""
        return ToolUse(ToolKind.SHELL, command=command, output=error, failed=moment == Moment.TOOL_FAILED)
    if name in ("Read", *EDITING_TOOLS) and (
        path := optional_string(given.get("file_path") or given.get("notebook_path"))
    ):
        return ToolUse(ToolKind.READ if name == "Read" else ToolKind.EDIT, paths=(path,))
    return ToolUse(ToolKind.SEARCH) if name in ("Grep", "Glob") else None


def _format_reply(moment: Moment, reply: Reply) -> bytes:
    if moment == Moment.BEFORE_COMPACTION:  # The summariser gets plain output.
        return reply.for_model.encode()
    return hook_json.format_reply(moment, reply)


def _config(home: Path, moved: bool, commands: Commands) -> list[ConfigEntry]:
    # Without alwaysLoad the model sees only the tools' names until it searches for them.
    server = {"type": "stdio", "command": commands.relay[0], "args": list(commands.relay[1:]), "alwaysLoad": True}
    return [
        HookGroups(home / "settings.json", hook_json.groups(_HOOKS, commands), "disableAllHooks"),
        ServerEntry((home if moved else home.parent) / ".claude.json", "mcpServers", server),
        OwnFile(home / "rules" / f"{NAME}.md", memory_first_rule()),
    ]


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
        ),
    ),
    aliases=("claude-code",),
    mcp_names=("claude-code",),
    home_variable="CLAUDE_CONFIG_DIR",
    default_home=".claude",
    parse_hook=partial(hook_json.parse_hook, _read_tool),
    format_reply=_format_reply,
    calling_session=lambda _metadata, environment: environment.get("CLAUDE_CODE_SESSION_ID"),
    transcripts=TranscriptFormat("claude", lambda home: [home / "projects"], recognises, Reader),
    config=_config,
    left_for_user=(
        "Restart Claude Code. It asks before it first uses each memory tool; to allow them all, add the rule "
        f"mcp__{NAME} in /permissions.",
    ),
)
