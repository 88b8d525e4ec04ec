"""Codex CLI."""

from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from zm.briefing.events import Capabilities, Moment, Profile, ToolKind, ToolUse, utf8_bytes
from zm.capture.entries import TranscriptFormat
from zm.clients import hook_json
from zm.clients.client import Client, Commands, ConfigEntry, HookGroups, OwnFile, ServerEntry
from zm.clients.codex.raw_calls import patched_files
from zm.clients.codex.rollout import Reader, recognises
from zm.clients.records import optional_string
from zm.tools.instructions import memory_first_rule

_HOOKS = {
    Moment.SESSION_START: None,
    Moment.PROMPT: None,
    Moment.BEFORE_TOOL: "Bash|apply_patch",
    Moment.AFTER_TOOL: "Bash|apply_patch",
    Moment.SUBAGENT_START: None,
    Moment.BEFORE_COMPACTION: None,
    Moment.AFTER_COMPACTION: None,
    Moment.STOP: None,
    Moment.END: None,
}
# The model is shown a skill's name but not its description, so the name says it all.
_SKILL = "zero-memory-recall-before-work-and-remember-decisions"


def _read_tool(_moment: Moment, payload: dict[str, Any]) -> ToolUse | None:
    """A hook is not told a command's exit status."""
    text = optional_string(payload["tool_input"].get("command")) or ""
    if payload.get("tool_name") == "apply_patch":
        return ToolUse(ToolKind.EDIT, paths=tuple(patched_files(text)))
    if payload.get("tool_name") == "Bash":
        return ToolUse(ToolKind.SHELL, command=text, output=optional_string(payload.get("tool_response")) or "")
    return None


def _config(home: Path, _moved: bool, commands: Commands) -> list[ConfigEntry]:
    server = {
        "command": commands.relay[0],
        "args": list(commands.relay[1:]),
        # Without approval, `codex exec` cancels every tool that writes.
        "default_tools_approval_mode": "approve",
        # A rule instructs every later session, so the person is asked.
        "tools": {"promote_rule": {"approval_mode": "prompt"}},
    }
    header = files("zm_bundles").joinpath("codex/skill-header.md").read_text(encoding="utf-8")
    return [
        HookGroups(home / "hooks.json", hook_json.groups(_HOOKS, commands)),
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
            may_deny_tools=True,
        ),
    ),
    aliases=(),
    mcp_names=("codex-mcp-client",),
    home_variable="CODEX_HOME",
    default_home=".codex",
    parse_hook=partial(hook_json.parse_hook, _read_tool),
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
