"""Codex CLI."""

from importlib.resources import files
from pathlib import Path

from zm.briefing.events import Capabilities, Moment, Profile, utf8_bytes
from zm.capture.entries import TranscriptFormat
from zm.clients import hook_json
from zm.clients.client import Client, Commands, ConfigEntry, HookGroups, OwnFile, ServerEntry
from zm.clients.codex.rollout import Reader, recognises
from zm.tools.instructions import memory_first_rule

_MOMENTS = (
    Moment.SESSION_START,
    Moment.PROMPT,
    Moment.BEFORE_COMPACTION,
    Moment.AFTER_COMPACTION,
    Moment.STOP,
    Moment.END,
)
# The model is shown a skill's name but not its description, so the name says it all.
_SKILL = "zero-memory-recall-before-work-and-remember-decisions"


def _config(home: Path, _moved: bool, commands: Commands) -> list[ConfigEntry]:
    # Without approval, `codex exec` cancels every tool that writes.
    server = {"command": commands.relay[0], "args": list(commands.relay[1:]), "default_tools_approval_mode": "approve"}
    header = files("zm_bundles").joinpath("codex/skill-header.md").read_text(encoding="utf-8")
    return [
        HookGroups(home / "hooks.json", hook_json.handlers(_MOMENTS, commands)),
        ServerEntry(home / "config.toml", "mcp_servers", server),
        OwnFile(home / "skills" / _SKILL / "SKILL.md", header + memory_first_rule()),
    ]


CLIENT = Client(
    profile=Profile(
        name="codex",
        title="Codex",
        can=Capabilities(
            context_limit=10_000,
            measure=utf8_bytes,
            instructions_are_capped=True,
            summariser_hears_hooks=False,
            transcript_tracks_branch=False,
        ),
    ),
    aliases=(),
    mcp_names=("codex-mcp-client",),
    home_variable="CODEX_HOME",
    default_home=".codex",
    parse_hook=hook_json.parse_hook,
    format_reply=hook_json.format_reply,
    calling_session=lambda metadata, _environment: metadata.get("sessionId") or metadata.get("threadId"),
    transcripts=TranscriptFormat(
        "codex", lambda home: [home / "sessions", home / "archived_sessions"], recognises, Reader
    ),
    config=_config,
    left_for_user=(
        "Start Codex, type /hooks and trust the zero-memory hooks. Until you do, Codex skips them without a word and "
        "gets no briefing. Only you can give that trust.",
    ),
)
