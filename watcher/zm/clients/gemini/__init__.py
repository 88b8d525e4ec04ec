"""Gemini CLI."""

import json

from zm import NAME
from zm.briefing.budget import utf16_units
from zm.clients.client import CLIENT_VARIABLE, Client, Opening, Setup
from zm.clients.config_entries import ConfigEntry, Hooks, OwnFile, Server
from zm.clients.gemini.hooks import EVENT_NAMES, format_reply, parse_hook
from zm.clients.gemini.transcript import FORMAT, TOOLS
from zm.clients.guidance import rule_block, slash_commands, title_of_command
from zm.clients.hook_json import TIMEOUT_SECONDS
from zm.sessions.events import Capabilities, Moment, Profile


def _config(setup: Setup) -> list[ConfigEntry]:
    commands, folder = setup.commands, setup.project / ".gemini" if setup.project else setup.home
    handler = {"type": "command", "name": NAME, "timeout": TIMEOUT_SECONDS * 1000}
    tools = {
        Moment.BEFORE_TOOL: TOOLS.names if commands.checks_every_call else TOOLS.shell,
        Moment.AFTER_TOOL: TOOLS.names,
    }
    hooks = {
        name: {
            **({"matcher": f"^({'|'.join(tools[moment])})$"} if moment in tools else {}),
            "hooks": [{**handler, "command": commands.hook_that_warns(moment)}],
        }
        for moment, name in EVENT_NAMES.items()
    }
    return [
        Hooks(folder / "settings.json", hooks),
        Server(folder / "settings.json", ("mcpServers",), commands.server(env={CLIENT_VARIABLE: "gemini"})),
        rule_block((setup.project or folder) / "GEMINI.md", "gemini"),
        *(OwnFile(folder / f"commands/{name}.toml", _command(text)) for name, text in slash_commands().items()),
    ]


def _command(text: str) -> str:
    prompt = f"{text}\n{{{{args}}}}"
    return f"description = {json.dumps(title_of_command(text))}\nprompt = {json.dumps(prompt)}\n"


CLIENT = Client(
    profile=Profile(
        name="gemini",
        title="Gemini CLI",
        can=Capabilities(
            context_limit=10_000,
            measure=utf16_units,
            instructions_are_capped=True,  # The rules come with the briefing.
            may_deny_tools=True,
            blocks_tools=True,
            shows_receipt_at=(Moment.SESSION_START, Moment.STOP),
            # What a start hook says goes in front of a one-shot prompt, and --resume then drops both.
            briefed_at=Moment.PROMPT,
        ),
    ),
    tested="0.72.0, driven in CI",
    limits=(
        "The session briefing comes with the first prompt.",
        "No hook follows a compaction. It is seen in the transcript, and the briefing comes again with the next tool "
        "result or prompt.",
        "The model sees `<` and `>` in a briefing as `&lt;` and `&gt;`.",
        "A transcript is placed by the `.project_root` above it, so a copy without that file is not backfilled.",
    ),
    home_variable="GEMINI_CLI_HOME",
    below_variable=".gemini",
    default_home=".gemini",
    programs=("gemini",),
    opening=Opening(("-i",), ("--resume", "{}"), id_in_path=8),
    aliases=("gemini-cli",),
    mcp_names=("gemini-cli-mcp-client",),
    moments=EVENT_NAMES,
    parse_hook=parse_hook,
    format_reply=format_reply,
    transcripts=FORMAT,
    config=_config,
    left_for_user=lambda _setup: ("Restart Gemini CLI. It starts MCP servers only in folders that you trust.",),
)
