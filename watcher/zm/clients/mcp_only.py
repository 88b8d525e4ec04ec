"""Clients without hooks. They get the MCP server, and a rule to call `build_context` first."""

from collections.abc import Callable
from typing import Any

from zm import NAME
from zm.briefing.instructions import ROUTER
from zm.capture.mirror import no_transcripts
from zm.clients.client import (
    CLIENT_VARIABLE,
    FOLDER_VARIABLE,
    JSON_FILES,
    NOT_RUN,
    Client,
    Setup,
    application_folder,
    no_projects,
    unheard,
)
from zm.clients.config_entries import ConfigEntry, Server
from zm.clients.guidance import AGENTS_FILE, rule_block, rule_file, shared_rule
from zm.clients.vscode import USER_FOLDER
from zm.sessions.events import Profile

# Zed reads only the first that there is.
_ZED_RULES = (
    ".rules",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
    ".github/copilot-instructions.md",
    "AGENT.md",
    AGENTS_FILE,
    "CLAUDE.md",
    "GEMINI.md",
)


def _client(
    name: str,
    title: str,
    home: str,
    servers: str,
    project_servers: str | None,
    limit: str,
    table: str = "mcpServers",
    rule: Callable[[Setup], list[ConfigEntry]] = lambda _setup: [],
    tested: str = NOT_RUN,
    **fields: Any,
) -> Client:
    """`servers` is the file in the client's home, and `project_servers` is the one in a project."""

    def config(setup: Setup) -> list[ConfigEntry]:
        project = setup.project
        if project and project_servers is None:
            return []
        file = setup.config_file or (project / str(project_servers) if project else setup.home / servers)
        environment = {CLIENT_VARIABLE: name, **({FOLDER_VARIABLE: str(project)} if project else {})}
        return [Server(file, (table,), setup.commands.server(env=environment)), *rule(setup)]

    def left_for_user(setup: Setup) -> list[str]:
        restart = f"Quit {title} and start it again. If it then has no {NAME} tools, name its settings with --config."
        paste = f"Paste this into its custom instructions:\n     {NAME}: {ROUTER}"
        return [restart] if rule(setup) else [restart, paste]

    return Client(
        profile=Profile(name, title, unheard()),
        tested=tested,
        limits=(limit,),
        default_home=home,
        config_suffixes=JSON_FILES,
        objection=(lambda _setup: None) if project_servers else no_projects,
        transcripts=no_transcripts(name),
        config=config,
        left_for_user=left_for_user,
        **fields,
    )


def _continue_entries(setup: Setup) -> list[ConfigEntry]:
    """Its command line reads servers only from config.yaml. One that we made would have no model, and break it."""
    folder, config = setup.project / ".continue" if setup.project else setup.home, setup.home / "config.yaml"
    server = {"name": NAME, **setup.commands.server(env={CLIENT_VARIABLE: "continue"})}
    return [
        rule_file(folder / f"rules/{NAME}.md", f"---\nname: {NAME}\nalwaysApply: true\n---\n\n"),
        *([Server(config, ("mcpServers",), server, is_listed=True)] if config.is_file() and not setup.project else []),
    ]


def _zed_rule(setup: Setup) -> list[ConfigEntry]:
    return (
        shared_rule(setup.project, "zed", _ZED_RULES)
        if setup.project
        else [rule_block(setup.home / AGENTS_FILE, "zed")]
    )


def _roo_rule(setup: Setup) -> list[ConfigEntry]:
    """The first file in a .roo/rules hides .roorules and .clinerules. In the user's own, it hides every project's."""
    folder = setup.project or setup.user_home
    own = rule_file(folder / f".roo/rules/{NAME}.md")
    if not setup.project:
        return [own] if any(own.file.parent.glob("[!.]*")) else []
    single = next((folder / name for name in (".roorules", ".clinerules") if (folder / name).is_file()), None)
    return shared_rule(folder, "roo", otherwise=rule_block(single, "roo") if single else own)


CLIENTS = (
    _client(
        "continue",
        "Continue",
        ".continue",
        f"mcpServers/{NAME}.json",
        f".continue/mcpServers/{NAME}.json",
        "Its command line gets the tools only from your `config.yaml`, so run `zm install continue` again once that "
        "exists, and without `--project`. The editor extension was not run.",
        rule=_continue_entries,
        tested="1.5.47, command line, driven in CI",
        home_variable="CONTINUE_GLOBAL_DIR",
        programs=("cn",),
    ),
    _client(
        "zed",
        "Zed",
        ".config/zed",
        "settings.json",
        ".zed/settings.json",
        "In a project, the rule goes into the one rules file that Zed reads.",
        table="context_servers",
        rule=_zed_rule,
        programs=("zed", "zeditor"),
    ),
    _client(
        "roo",
        "Roo Code",
        f"{USER_FOLDER}/globalStorage/rooveterinaryinc.roo-cline",
        "settings/mcp_settings.json",
        ".roo/mcp.json",
        "Roo Code ended in May 2026. For a fork, or in another editor, give its `mcp_settings.json` with "
        "`--config`. The rule goes into `~/.roo/rules` only if you have rules there, since the first would "
        "hide every project's `.roorules` and `.clinerules`. Otherwise you are given it to paste.",
        rule=_roo_rule,
        aliases=("roo-code",),
    ),
    _client(
        "claude-desktop",
        "Claude Desktop",
        application_folder("Claude"),
        "claude_desktop_config.json",
        None,
        "It has no rules file and no project folder, so the agent has to name the project.",
    ),
    _client(
        "cody",
        "Cody",
        USER_FOLDER,
        "settings.json",
        ".vscode/settings.json",
        "It has no rules file. In JetBrains, give `cody_settings.json` with `--config`.",
        table="cody.mcpServers",
        trace="globalStorage/sourcegraph.cody-ai",
    ),
)
