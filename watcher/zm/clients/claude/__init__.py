"""Claude Code."""

from pathlib import Path

from zm import NAME
from zm.briefing.events import Capabilities, Moment, Profile, Reply, utf16_units
from zm.capture.entries import TranscriptFormat
from zm.clients import hook_json
from zm.clients.claude.transcript import Reader, recognises
from zm.clients.client import Client, Commands, ConfigEntry, HookGroups, OwnFile, ServerEntry
from zm.tools.instructions import memory_first_rule

# Not after a compaction: the session start that announces one comes first.
_MOMENTS = (Moment.SESSION_START, Moment.PROMPT, Moment.BEFORE_COMPACTION, Moment.STOP, Moment.END)


def _format_reply(moment: Moment, reply: Reply) -> bytes:
    if moment == Moment.BEFORE_COMPACTION:  # The summariser gets plain output.
        return reply.for_model.encode()
    return hook_json.format_reply(moment, reply)


def _config(home: Path, moved: bool, commands: Commands) -> list[ConfigEntry]:
    # Without alwaysLoad the model sees only the tools' names until it searches for them.
    server = {"type": "stdio", "command": commands.relay[0], "args": list(commands.relay[1:]), "alwaysLoad": True}
    return [
        HookGroups(home / "settings.json", hook_json.handlers(_MOMENTS, commands)),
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
        ),
    ),
    aliases=("claude-code",),
    mcp_names=("claude-code",),
    home_variable="CLAUDE_CONFIG_DIR",
    default_home=".claude",
    parse_hook=hook_json.parse_hook,
    format_reply=_format_reply,
    calling_session=lambda _metadata, environment: environment.get("CLAUDE_CODE_SESSION_ID"),
    transcripts=TranscriptFormat("claude", lambda home: [home / "projects"], recognises, Reader),
    config=_config,
    left_for_user=(
        "Restart Claude Code. It asks before it first uses each memory tool; to allow them all, add the rule "
        f"mcp__{NAME} in /permissions.",
    ),
)
