"""Devin's local agent, which the Devin CLI and Devin Desktop, the successor of Windsurf, share."""

from dataclasses import replace
from typing import Any

import orjson

from zm.base import clock
from zm.briefing.budget import utf16_units
from zm.capture.entries import Origin
from zm.capture.mirror import mirror_format, new_key
from zm.clients import hook_json
from zm.clients.client import CLIENT_VARIABLE, FOLDER_VARIABLE, JSON_FILES, NOT_RUN, Client, Setup
from zm.clients.config_entries import ConfigEntry, Hooks, Server
from zm.clients.guidance import AGENTS_FILE, rule_block, shared_rule
from zm.clients.records import embedded_object, optional_string
from zm.clients.toolset import Happening, Outcome, Toolset
from zm.sessions.events import Capabilities, Event, Moment, Profile, Reply, ToolUse

_EVENT_NAMES = {
    moment: hook_json.EVENT_NAMES[moment]
    for moment in (Moment.SESSION_START, Moment.PROMPT, Moment.BEFORE_TOOL, Moment.AFTER_TOOL, Moment.STOP, Moment.END)
} | {Moment.AFTER_COMPACTION: "PostCompaction"}
_TOOLS = Toolset(
    shell=("exec",),
    edit=("edit", "write", "apply_patch", "notebook_edit"),
    read=("read",),
    search=("grep", "glob"),
    exit_line=r"\nExit code: (\d{1,3})\s*\Z",
)
# Its payloads name no folder.
_WITH_FOLDER = f'{FOLDER_VARIABLE}="${{DEVIN_PROJECT_DIR:-$PWD}}"'


def _outcome(payload: dict[str, Any]) -> Outcome:
    response = embedded_object(payload.get("tool_response"))
    said = optional_string(response.get("output")) or optional_string(response.get("error")) or ""
    return _TOOLS.outcome(said, True if response.get("success") is False else None)


def _read_tool(_moment: Moment, payload: dict[str, Any]) -> ToolUse | None:
    return _TOOLS.use(payload.get("tool_name"), payload["tool_input"], _outcome(payload))


def _parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    event = hook_json.parse_hook(_read_tool, str.strip, moment, payload)
    if event is None:
        return None
    happening = {
        Moment.PROMPT: Happening(prompt=event.prompt),
        Moment.STOP: Happening(answer=optional_string(payload.get("last_assistant_message"))),
        Moment.AFTER_TOOL: Happening(
            None, None, payload.get("tool_name"), payload.get("tool_input"), _outcome(payload)
        ),
    }.get(moment, Happening())
    entries = _TOOLS.entries(Origin(event.session_id, event.folder, clock.now()), new_key(), happening)
    return replace(event, transcript=None, entries=tuple(entries))


def _format_reply(moment: Moment, reply: Reply) -> bytes:
    if reply.refusal:
        return orjson.dumps({"decision": "block", "reason": reply.refusal})
    return hook_json.format_reply(moment, Reply(reply.for_model_with_warning))


def _config(setup: Setup) -> list[ConfigEntry]:
    commands, project = setup.commands, setup.project
    hooks = {
        name: {
            "hooks": [
                {
                    "type": "command",
                    "command": f"{_WITH_FOLDER} {commands.hook(moment)}",
                    "timeout": hook_json.TIMEOUT_SECONDS,
                }
            ]
        }
        for moment, name in _EVENT_NAMES.items()
        if moment != Moment.BEFORE_TOOL or commands.guards
    }
    servers = setup.config_file or (project / ".devin" if project else setup.home) / "mcp_config.json"
    return [
        Hooks(project / ".devin/config.local.json" if project else setup.home / "config.json", hooks),
        Server(servers, ("mcpServers",), commands.server(env={CLIENT_VARIABLE: "devin"})),
        *(shared_rule(project, "devin") if project else [rule_block(setup.home / AGENTS_FILE, "devin")]),
    ]


CLIENT = Client(
    profile=Profile("devin", "Devin", Capabilities(context_limit=10_000, measure=utf16_units, blocks_tools=True)),
    tested=NOT_RUN,
    limits=("This is for the Devin CLI and the local agent of Devin Desktop. Cloud sessions get nothing.",),
    default_home=".config/devin",
    programs=("devin",),
    aliases=("devin-desktop",),
    config_suffixes=JSON_FILES,
    moments=_EVENT_NAMES,
    parse_hook=_parse_hook,
    format_reply=_format_reply,
    transcripts=mirror_format("devin"),
    config=_config,
    left_for_user=lambda _setup: ("Start a new Devin session. `/hooks` there lists ours.",),
)
