"""Goose. Its hooks can watch and block, but tell the model nothing."""

from typing import Any

import orjson

from zm import NAME
from zm.base import clock
from zm.capture.entries import Origin
from zm.capture.mirror import mirror_format, new_key
from zm.clients.client import CLIENT_VARIABLE, NOT_RUN, WITH_FOLDER, YAML_FILES, Client, PayloadFields, Setup, unheard
from zm.clients.config_entries import ConfigEntry, Hooks, Server
from zm.clients.guidance import rule_block, shared_rule
from zm.clients.hook_json import EVENT_NAMES, TIMEOUT_SECONDS
from zm.clients.marketplace import MANIFEST, json_file
from zm.clients.records import optional_string, session_and_folder
from zm.clients.toolset import Happening, Toolset
from zm.sessions.events import Event, Moment, Profile, Reply

_MOMENTS = (Moment.PROMPT, Moment.BEFORE_TOOL, Moment.AFTER_TOOL, Moment.STOP, Moment.END)
_TOOLS = Toolset(shell=("shell",), edit=("write", "edit"))
_OWN_TOOLS = "developer__"


def _parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    where = session_and_folder(payload.get("session_id"), payload.get("working_dir") or payload.get("cwd"))
    if where is None:
        return None
    name, given = str(payload.get("tool_name")).removeprefix(_OWN_TOOLS), payload.get("tool_input")
    happening = {
        Moment.PROMPT: Happening(prompt=optional_string(payload.get("message"))),
        Moment.STOP: Happening(answer=optional_string(payload.get("last_assistant_message"))),
        Moment.AFTER_TOOL: Happening(tool=name, arguments=given),
    }.get(moment, Happening())
    entries = _TOOLS.entries(Origin(*where, clock.now()), new_key(), happening)
    return Event(moment, *where, tool=_TOOLS.use(name, given), entries=tuple(entries))


def _format_reply(_moment: Moment, reply: Reply) -> bytes:
    return orjson.dumps({"decision": "block", "reason": reply.refusal}) if reply.refusal else reply.for_model.encode()


def _config(setup: Setup) -> list[ConfigEntry]:
    commands, project = setup.commands, setup.project
    plugin = (project or setup.user_home) / ".agents/plugins" / NAME
    hooks = {
        EVENT_NAMES[moment]: {
            "hooks": [
                {"type": "command", "command": f"{WITH_FOLDER} {commands.hook(moment)}", "timeout": TIMEOUT_SECONDS}
            ]
        }
        for moment in _MOMENTS
        if moment != Moment.BEFORE_TOOL or commands.guards
    }
    program, *arguments = commands.relay
    server = {"type": "stdio", "name": NAME, "enabled": True, "cmd": program, "args": arguments}
    hints = rule_block((project or setup.home) / ".goosehints", "goose")
    return [
        json_file(plugin / "plugin.json", MANIFEST),
        Hooks(plugin / "hooks/hooks.json", hooks),
        Server(
            setup.config_file or setup.home / "config.yaml",
            ("extensions",),
            {**server, "envs": {CLIENT_VARIABLE: "goose"}},
        ),
        *(shared_rule(project, "goose", otherwise=hints) if project else [hints]),
    ]


CLIENT = Client(
    profile=Profile("goose", "Goose", unheard(blocks_tools=True)),
    tested=NOT_RUN,
    limits=(
        "Only tool events name a folder. For the others, the project is the folder in which Goose runs its hooks.",
        "With `--project`, the MCP server is still registered for all projects.",
    ),
    home_variable="XDG_CONFIG_HOME",
    below_variable="goose",
    default_home=".config/goose",
    programs=("goose",),
    config_suffixes=YAML_FILES,
    moments=_MOMENTS,
    parse_hook=_parse_hook,
    format_reply=_format_reply,
    payload=PayloadFields(others=("working_dir",)),
    transcripts=mirror_format("goose"),
    config=_config,
    left_for_user=lambda _setup: ("Restart Goose. It has hooks from 1.38 on.",),
)
