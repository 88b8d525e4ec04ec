"""GitHub Copilot in VS Code."""

from collections.abc import Mapping
from typing import Any

import orjson

from zm import NAME
from zm.briefing.budget import utf16_units
from zm.capture.mirror import no_transcripts
from zm.clients import hook_json
from zm.clients.client import (
    CLIENT_VARIABLE,
    FOLDER_VARIABLE,
    JSON_FILES,
    NOT_RUN,
    Client,
    PayloadFields,
    Setup,
    application_folder,
)
from zm.clients.config_entries import ConfigEntry, Hooks, Server
from zm.clients.guidance import AGENTS_FILE, command_files, rule_file, shared_rule
from zm.clients.records import optional_string, session_and_folder
from zm.clients.toolset import Outcome, Toolset
from zm.sessions.events import Capabilities, Event, Moment, Profile, Reply

USER_FOLDER = application_folder("Code/User")
_MOMENTS = (Moment.SESSION_START, Moment.BEFORE_TOOL, Moment.AFTER_TOOL, Moment.BEFORE_COMPACTION, Moment.STOP)
_TOOLS = Toolset(
    shell=("run_in_terminal",),
    edit=(
        "create_file",
        "replace_string_in_file",
        "multi_replace_string_in_file",
        "insert_edit_into_file",
        "apply_patch",
    ),
    read=("read_file",),
    search=("grep_search", "file_search", "semantic_search"),
)
_ALWAYS = '---\napplyTo: "**"\n---\n\n'


def _is_caller(payload: Mapping[str, Any]) -> bool:
    return "hookEventName" in payload or "/github.copilot-chat/" in str(payload.get("transcript_path")).lower()


def _parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    where = session_and_folder(payload.get("sessionId") or payload.get("session_id"), payload.get("cwd"))
    if where is None:
        return None
    outcome = Outcome(optional_string(payload.get("tool_response")) or "")
    return Event(
        moment,
        *where,
        tool=_TOOLS.use(payload.get("tool_name"), payload.get("tool_input"), outcome),
        ends_window=moment == Moment.BEFORE_COMPACTION,
        may_go_unheard=moment not in _MOMENTS,
    )


def _format_reply(moment: Moment, reply: Reply) -> bytes:
    """The reply is nested for the Local agent, and at the top for the one that has Copilot CLI's hook engine."""
    said = hook_json.denial(reply) if reply.refusal else {}
    if reply.for_model and moment in (Moment.SESSION_START, Moment.AFTER_TOOL):
        said["additionalContext"] = reply.for_model
    nested = {"hookSpecificOutput": {"hookEventName": hook_json.EVENT_NAMES[moment], **said}} if said else {}
    return orjson.dumps({**said, **nested, **({"systemMessage": reply.for_person} if reply.for_person else {})})


def _config(setup: Setup) -> list[ConfigEntry]:
    commands, project = setup.commands, setup.project
    hooks = {
        hook_json.EVENT_NAMES[moment]: {
            "type": "command",
            "command": commands.hook(moment),
            "timeout": hook_json.TIMEOUT_SECONDS,
        }
        for moment in _MOMENTS
    }
    # The variable fails in a window without a folder, so only a project's file has it.
    environment = {CLIENT_VARIABLE: "vscode", **({FOLDER_VARIABLE: "${workspaceFolder}"} if project else {})}
    servers = setup.config_file or (project / ".vscode" if project else setup.home) / "mcp.json"
    folder = project / ".github" if project else servers.parent
    rule = rule_file(folder / ("instructions" if project else "prompts") / f"{NAME}.instructions.md", _ALWAYS)
    hooks_file = (folder if project else setup.user_home / ".copilot") / f"hooks/{NAME}-vscode.json"
    return [
        Hooks(hooks_file, hooks, required={"version": 1}),
        Server(servers, ("servers",), {"type": "stdio", **commands.server(env=environment)}),
        *(shared_rule(project, "vscode", (AGENTS_FILE,), rule) if project else [rule]),
        *command_files(folder / "prompts", suffix=".prompt.md"),
    ]


CLIENT = Client(
    profile=Profile(
        name="vscode",
        title="VS Code Copilot",
        can=Capabilities(
            context_limit=10_000,
            measure=utf16_units,
            instructions_are_capped=False,  # Its hooks are a preview, and may be switched off.
            may_deny_tools=True,
            blocks_tools=True,
            shows_receipt_at=(Moment.SESSION_START, Moment.STOP),
        ),
    ),
    tested=NOT_RUN,
    limits=(
        "Hooks are a preview from 1.110 on, and an organisation can switch them off. After a compaction, the briefing "
        "comes with the next tool result.",
        "Its transcripts have no documented format, so they are not captured. `--config` can name the `mcp.json` of "
        "another profile or build.",
    ),
    default_home=USER_FOLDER,
    programs=("code",),
    config_suffixes=JSON_FILES,
    runs_hooks_of=("claude", "copilot"),
    is_caller=_is_caller,
    moments=_MOMENTS,
    parse_hook=_parse_hook,
    format_reply=_format_reply,
    payload=PayloadFields("sessionId", others=("session_id",)),
    transcripts=no_transcripts("vscode"),
    config=_config,
    left_for_user=lambda _setup: (f"Reload VS Code, and trust the {NAME} MCP server when it asks.",),
)
