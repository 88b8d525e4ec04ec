"""Windsurf's Cascade agent. Its hooks can watch and block, but tell the model nothing."""

from typing import Any

from zm import NAME
from zm.base import clock
from zm.base.files import read_text_file
from zm.capture.entries import Origin
from zm.capture.mirror import mirror_format, new_key
from zm.clients.client import (
    CLIENT_VARIABLE,
    JSON_FILES,
    NOT_RUN,
    WITH_FOLDER,
    Check,
    Client,
    Commands,
    PayloadFields,
    Setup,
    unheard,
)
from zm.clients.config_entries import ConfigEntry, Hooks, Server
from zm.clients.guidance import BLOCK, rule_block, rule_file, shared_rule
from zm.clients.records import embedded_object, optional_string, session_and_folder
from zm.clients.toolset import Happening, Toolset
from zm.sessions.events import Event, Moment, Profile, Reply

_MOMENTS = {
    "pre_user_prompt": Moment.PROMPT,
    "pre_run_command": Moment.BEFORE_TOOL,
    "pre_write_code": Moment.BEFORE_TOOL,
    "post_run_command": Moment.AFTER_TOOL,
    "post_write_code": Moment.AFTER_TOOL,
    "post_cascade_response": Moment.STOP,
}
_TOOLS = Toolset(shell=("pre_run_command", "post_run_command"), edit=("pre_write_code", "post_write_code"))
_GLOBAL_RULES, _RULE_CHARACTERS = "memories/global_rules.md", 6000
_ANSWER_HEADING = "### Planner Response"


def _parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    where = session_and_folder(payload.get("trajectory_id"), payload.get("cwd"))
    if where is None:
        return None
    name, given = payload.get("agent_action_name"), embedded_object(payload.get("tool_info"))
    # A response holds every step of the turn, of which the last answers.
    answer = (optional_string(given.get("response")) or "").rpartition(_ANSWER_HEADING)[2]
    ended_call = name if moment == Moment.AFTER_TOOL else None
    happening = Happening(optional_string(given.get("user_prompt")), answer, ended_call, given)
    entries = _TOOLS.entries(Origin(*where, clock.now()), new_key(), happening)
    return Event(moment, *where, tool=_TOOLS.use(name, given), entries=tuple(entries))


def _format_reply(_moment: Moment, reply: Reply) -> bytes:
    return (reply.refusal or reply.for_model).encode()


def _command(moment: Moment, commands: Commands) -> str:
    if moment != Moment.BEFORE_TOOL:
        return f"{WITH_FOLDER} {commands.hook(moment)}"
    # Only status 2 blocks, and the shim always exits 0.
    block = '[ -z "$refusal" ] || { printf %s "$refusal" >&2; exit 2; }'
    return f"refusal=$({WITH_FOLDER} {commands.shim_call(moment)}); {block}"


def _config(setup: Setup) -> list[ConfigEntry]:
    commands, project = setup.commands, setup.project
    hooks = {
        name: {"command": _command(moment, commands), "show_output": False}
        for name, moment in _MOMENTS.items()
        if moment != Moment.BEFORE_TOOL or commands.guards
    }
    if project:
        own_rule = rule_file(project / f".windsurf/rules/{NAME}.md", "---\ntrigger: always_on\n---\n\n")
        rule = shared_rule(project, "windsurf", otherwise=own_rule)
    else:
        rule = [rule_block(setup.home / _GLOBAL_RULES, "windsurf")]
    server = commands.server(env={CLIENT_VARIABLE: "windsurf"})
    return [
        Hooks((project / ".windsurf" if project else setup.home) / "hooks.json", hooks),
        Server(setup.config_file or setup.home / "mcp_config.json", ("mcpServers",), server),
        *rule,
    ]


def _check_rule(setup: Setup) -> list[Check]:
    file = setup.home / _GLOBAL_RULES
    block = None if setup.project else BLOCK.search(read_text_file(file).text)
    if block is None or block.end() <= _RULE_CHARACTERS:
        return []
    detail = f"Windsurf reads only {_RULE_CHARACTERS:,} characters of its global rules, and ours lie beyond them"
    return [Check("rule", False, detail, f"Move the {NAME} block up in {file}, within its first 6,000 characters.")]


CLIENT = Client(
    profile=Profile("windsurf", "Windsurf", unheard(blocks_tools=True)),
    tested=NOT_RUN,
    limits=(
        "This is for the Cascade agent, which Devin Desktop has dropped. Where Devin is found, it is installed too.",
        "The project is the folder in which it runs its hooks.",
        "With `--project`, the MCP server is still registered for all projects.",
    ),
    default_home=".codeium/windsurf",
    programs=("windsurf",),
    successor="devin",
    checks=_check_rule,
    config_suffixes=JSON_FILES,
    moments=dict.fromkeys(_MOMENTS.values()),
    parse_hook=_parse_hook,
    format_reply=_format_reply,
    payload=PayloadFields("trajectory_id", others=()),
    transcripts=mirror_format("windsurf"),
    config=_config,
    left_for_user=lambda setup: ("Restart Windsurf.", *(each.remedy for each in _check_rule(setup))),
)
