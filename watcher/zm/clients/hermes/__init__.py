"""Hermes, by way of a plugin that runs in its own interpreter."""

from contextlib import suppress
from pathlib import Path

from zm import NAME
from zm.capture.mirror import mirror_format
from zm.clients.client import CLIENT_VARIABLE, Client, PayloadFields, Setup, bundled
from zm.clients.config_entries import ConfigEntry, ListItem, OwnFile, Server
from zm.clients.hermes.hooks import format_reply, parse_hook
from zm.clients.marketplace import json_file
from zm.sessions.events import Capabilities, Moment, Profile


def _active_profile(home: Path) -> Path:
    """HERMES_HOME names either a profile, or the root that says which one is active."""
    if home.parent.name != "profiles":
        with suppress(OSError, ValueError):
            name = (home / "active_profile").read_text(encoding="utf-8-sig").strip()
            if name not in ("", "default"):
                return home / "profiles" / name
    return home


def _config(setup: Setup) -> list[ConfigEntry]:
    commands, config = setup.commands, setup.home / "config.yaml"
    plugin = (setup.project / ".hermes" if setup.project else setup.home) / "plugins" / NAME
    programs = {"shim": commands.shim, "state": commands.state, "zm": commands.zm, "locations": commands.locations}
    return [
        OwnFile(plugin / "plugin.yaml", bundled("hermes/plugin.yaml")),
        OwnFile(plugin / "__init__.py", bundled("hermes/__init__.py")),
        json_file(plugin / "programs.json", {**programs, "guards": commands.guards}),
        ListItem(config, ("plugins", "enabled"), NAME, overridden_by=("plugins", "disabled")),
        Server(config, ("mcp_servers",), commands.server(env={CLIENT_VARIABLE: "hermes"})),
    ]


def _left_for_user(setup: Setup) -> list[str]:
    if setup.project:
        return [f"Start Hermes in {setup.project} with HERMES_ENABLE_PROJECT_PLUGINS=1, or it skips the plugin."]
    return ["Restart Hermes, and type /zm status. It has the tools only if it was installed with its mcp extra."]


CLIENT = Client(
    profile=Profile(
        name="hermes",
        title="Hermes",
        can=Capabilities(
            context_limit=9_700,  # Of 10,000, leaving room for a warning.
            measure=len,
            instructions_are_capped=True,
            transcript_tracks_branch=True,
            blocks_tools=True,
            shows_receipt_at=(Moment.END,),
        ),
    ),
    tested="0.19.0, command line, driven in CI",
    limits=(
        "Hermes gives the model no MCP instructions, so guidance and rules come with the briefing.",
        "A compaction is noticed at the next prompt, so the rest of its own turn is unbriefed. A prompt with an image "
        "gets no briefing.",
        "Only prompts, final answers and tool facts are mirrored, and only while capture is on: there is nothing to "
        "backfill.",
        'A prompt that opens as Hermes\' own do, such as "Review the conversation above" or "[IMPORTANT: ", is not '
        "taken for yours.",
        "The hand-off has no to-dos. With `--project`, the MCP server is still registered for the whole profile.",
    ),
    home_variable="HERMES_HOME",
    default_home=".hermes",
    programs=("hermes",),
    active_home=_active_profile,
    moments=(
        Moment.SESSION_START,
        Moment.PROMPT,
        Moment.BEFORE_TOOL,
        Moment.AFTER_TOOL,
        Moment.SUBAGENT_START,
        Moment.STOP,
        Moment.END,
    ),
    parse_hook=parse_hook,
    format_reply=format_reply,
    payload=PayloadFields(others=("source",)),
    transcripts=mirror_format("hermes"),
    config=_config,
    left_for_user=_left_for_user,
)
