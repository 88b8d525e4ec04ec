"""Codex CLI."""

from functools import partial
from typing import Any

from zm import NAME
from zm.briefing.budget import utf8_bytes
from zm.briefing.instructions import memory_first_rule
from zm.capture.entries import TranscriptFormat
from zm.clients import hook_json
from zm.clients.client import Client, Opening, Setup, bundled
from zm.clients.codex.raw_calls import TOOLS
from zm.clients.codex.rollout import Reader, recognises
from zm.clients.codex.trust import check_trust
from zm.clients.codex.typed_text import typed_text
from zm.clients.config_entries import ConfigEntry, Hooks, Member, OwnFile, Server
from zm.clients.marketplace import MARKETPLACE, PLUGIN_ID, PLUGIN_PATH, PLUGIN_VERSION, json_file, plugin_files
from zm.clients.records import optional_string
from zm.clients.toolset import Outcome
from zm.sessions.events import Capabilities, Moment, Profile, ToolUse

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
# Codex asks or not by each tool's annotations. This entry, which earlier versions wrote, would overrule them.
_BLANKET_APPROVAL = {"default_tools_approval_mode": "approve"}


def _read_tool(_moment: Moment, payload: dict[str, Any]) -> ToolUse | None:
    """A hook is not told a command's exit status."""
    outcome = Outcome(optional_string(payload.get("tool_response")) or "")
    return TOOLS.use(payload.get("tool_name"), payload["tool_input"], outcome)


def _config(setup: Setup) -> list[ConfigEntry]:
    # None warns of a removed Python: Codex would skip a hook whose command had changed until it was trusted again.
    hooks = hook_json.groups(_HOOKS, setup.commands)
    folder = setup.project / ".codex" if setup.project else setup.home
    config, skills = folder / "config.toml", (setup.project / ".agents" if setup.project else folder) / "skills"
    always: list[ConfigEntry] = [
        Server(config, ("mcp_servers",), setup.commands.server(), withdrawn=_BLANKET_APPROVAL),
        OwnFile(skills / _SKILL / "SKILL.md", bundled("codex/skill-header.md") + memory_first_rule()),
    ]
    if setup.marketplace is None:
        return [Hooks(folder / "hooks.json", hooks), *always]
    listed = {"name": NAME, "source": {"source": "local", "path": f"./{PLUGIN_PATH}"}}
    return [
        json_file(setup.marketplace / ".agents/plugins/marketplace.json", {"name": MARKETPLACE, "plugins": [listed]}),
        *plugin_files(setup.marketplace / PLUGIN_PATH, ".codex-plugin", hooks),
        # Codex runs a plugin from its own copy.
        *plugin_files(folder / "plugins/cache" / MARKETPLACE / NAME / PLUGIN_VERSION, ".codex-plugin", hooks),
        Hooks(folder / "hooks.json", {}),
        Member(config, ("marketplaces",), MARKETPLACE, {"source_type": "local", "source": str(setup.marketplace)}),
        Member(config, ("plugins",), PLUGIN_ID, {"enabled": True}),
        *always,
    ]


def _left_for_user(setup: Setup) -> list[str]:
    return [
        *([f"Trust {setup.project} when Codex asks. It reads no project's settings before."] if setup.project else []),
        "Start Codex, type /hooks and trust the zero-memory hooks. Until you do, Codex skips them without a word and "
        "gets no briefing. Only you can give that trust.",
    ]


CLIENT = Client(
    profile=Profile(
        name="codex",
        title="Codex",
        can=Capabilities(
            context_limit=10_000,
            measure=utf8_bytes,
            instructions_are_capped=True,
            may_deny_tools=True,
            blocks_tools=True,
            shows_receipt_at=(Moment.SESSION_START, Moment.STOP),
        ),
    ),
    tested="0.177.3, driven in CI",
    limits=(
        "**Hooks are inert until you trust them in `/hooks`.**",
        "The session briefing comes with the first prompt. Lines for you show only in the terminal interface.",
        "Hooks are not told a command's exit status, so a failure is known only by its output and brings no reminder.",
        "Compressed rollouts, and those from before September 2025, are not read. Code mode logs no to-dos.",
        "Sessions that it imports from Claude Code, and the history that older versions copy into a fork, are not "
        "captured. Only the originals are.",
        "It asks before `share`, `forget`, `promote_rule` and the like. `codex exec` cancels such calls.",
    ),
    moments=_HOOKS,
    has_plugin_route=True,
    refuses_comments=True,
    checks=check_trust,
    runs_hooks_of=("claude",),  # Its import copies them as they are.
    is_caller=lambda payload: str(payload.get("transcript_path")).rpartition("/")[2].startswith("rollout-"),
    programs=("codex",),
    opening=Opening(("--",), ("resume", "{}")),
    mcp_names=("codex-mcp-client",),
    home_variable="CODEX_HOME",
    default_home=".codex",
    parse_hook=partial(hook_json.parse_hook, _read_tool, typed_text),
    format_reply=hook_json.format_reply,
    calling_session=lambda metadata, _environment: metadata.get("sessionId") or metadata.get("threadId"),
    transcripts=TranscriptFormat(
        "codex", lambda home: [home / "sessions", home / "archived_sessions"], recognises, Reader, typed=typed_text
    ),
    config=_config,
    left_for_user=_left_for_user,
)
