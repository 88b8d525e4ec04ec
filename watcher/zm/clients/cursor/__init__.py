"""Cursor: the IDE and the command line."""

from pathlib import Path

from zm import NAME
from zm.briefing.budget import utf16_units
from zm.briefing.instructions import ROUTER, memory_first_rule
from zm.clients.client import CLIENT_VARIABLE, FOLDER_VARIABLE, Client, PayloadFields, Setup, bundled
from zm.clients.config_entries import BriefingFile, ConfigEntry, Hooks, OwnFile, Server
from zm.clients.cursor.hooks import EVENT_NAMES, format_reply, parse_hook
from zm.clients.cursor.transcript import FORMAT
from zm.clients.guidance import slash_commands
from zm.clients.hook_json import TIMEOUT_SECONDS
from zm.clients.marketplace import MANIFEST, json_file
from zm.sessions.events import Capabilities, Moment, Profile


def _config(setup: Setup) -> list[ConfigEntry]:
    commands, folder = setup.commands, setup.project / ".cursor" if setup.project else setup.home
    # Cursor takes an empty output for a fault.
    hooks = {
        name: {"command": commands.hook(moment, otherwise="echo '{}'"), "timeout": TIMEOUT_SECONDS}
        for moment, name in EVENT_NAMES.items()
        if moment != Moment.BEFORE_TOOL
    }
    if commands.guards:
        # Here an empty output would block every call, so there is one even if the shim dies without a word.
        never_empty = f"reply=$({commands.shim_call(Moment.BEFORE_TOOL)}) && [ -n \"$reply\" ] || reply='{{}}'"
        command = f'{never_empty}; printf %s "$reply"'
        hooks[EVENT_NAMES[Moment.BEFORE_TOOL]] = {"command": command, "timeout": TIMEOUT_SECONDS}
    server = commands.server(env={CLIENT_VARIABLE: "cursor", FOLDER_VARIABLE: "${workspaceFolder}"})
    # The hooks are not in the plugin: the command line does not run a plugin's, and the IDE would run both.
    entries: list[ConfigEntry] = [
        Hooks(folder / "hooks.json", hooks, required={"version": 1}),
        Server(folder / "mcp.json", ("mcpServers",), server),
    ]
    if setup.project:
        briefing = BriefingFile(folder / f"rules/{NAME}-briefing.mdc", bundled("cursor/briefing-header.mdc"))
        return [*entries, *_guidance(folder), briefing]
    plugin = folder / "plugins/local" / NAME
    return [*entries, json_file(plugin / ".cursor-plugin/plugin.json", MANIFEST), *_guidance(plugin)]


def _guidance(folder: Path) -> list[OwnFile]:
    return [
        OwnFile(folder / f"rules/{NAME}.mdc", bundled("cursor/rule-header.mdc") + memory_first_rule()),
        *(OwnFile(folder / f"commands/{name}.md", text) for name, text in slash_commands().items()),
    ]


def _left_for_user(setup: Setup) -> list[str]:
    steps = [f"Restart Cursor, and check in its MCP settings that {NAME} is switched on."]
    if not setup.project:
        steps += [
            "If Cursor's agent is not briefed, your build drops what hooks say. Run `zm install cursor --project .` in "
            "each project, which adds a rule file that carries the briefing.",
            f"Where Cursor loads no plugins, paste this into its User Rules:\n     {NAME}: {ROUTER}",
        ]
    return steps


CLIENT = Client(
    profile=Profile(
        name="cursor",
        title="Cursor",
        can=Capabilities(
            context_limit=10_000,
            measure=utf16_units,
            blocks_tools=True,
        ),
    ),
    tested="**Not verified on the real program**; tested on payloads written from its documentation",
    limits=(
        "Some builds drop what hooks say. `--project` adds a rule file that carries the briefing, so a build that "
        "does honour hooks then has it twice.",
        "A prompt's memories are known to arrive only in the IDE from 3.20.17 on. Elsewhere they are sent but not "
        "counted, and the briefing after a compaction waits for the next tool call.",
        "Its transcripts name no folder, so a hook has to report it. An earlier chat is backfilled if its project's "
        "name fits just one folder on the disk, and is dated by the minute of each prompt, or else by its file.",
        "Its transcripts hold no results of commands, so Cursor is told of known fixes but teaches none.",
        "The IDE does not reliably report the end of a session. `/zm-close` closes one and shows its receipt.",
        "In a workspace with several folders, the first is the project, and an ignore marker in any silences all.",
        "A refusal in any folder of a workspace keeps the chat from being captured.",
        "The part of a duplicated chat that repeats an earlier one is not captured again.",
        "Some builds block every tool when a hook before it fails. Only the guard installs such a hook.",
    ),
    default_home=".cursor",
    programs=("cursor", "cursor-agent"),
    moments=EVENT_NAMES,
    parse_hook=parse_hook,
    format_reply=format_reply,
    payload=PayloadFields(
        "conversation_id", "workspace_roots", ("transcript_path",), signature="cursor_version", folder_is_list=True
    ),
    transcripts=FORMAT,
    config=_config,
    left_for_user=_left_for_user,
)
