"""GitHub Copilot CLI."""

from zm import NAME
from zm.briefing.budget import utf8_bytes
from zm.clients.client import CLIENT_VARIABLE, Client, Opening, PayloadFields, Setup
from zm.clients.config_entries import ConfigEntry, Hooks, OwnFile, Server
from zm.clients.copilot.hooks import EVENT_NAMES, format_reply, is_caller, parse_hook
from zm.clients.copilot.transcript import FORMAT
from zm.clients.guidance import AGENTS_FILE, rule_block, shared_rule, slash_commands, title_of_command
from zm.clients.hook_json import TIMEOUT_SECONDS
from zm.sessions.events import Capabilities, Moment, Profile


def _config(setup: Setup) -> list[ConfigEntry]:
    commands, folder = setup.commands, setup.project / ".github" if setup.project else setup.home
    hooks = {
        name: {"type": "command", "command": commands.hook(moment), "timeoutSec": TIMEOUT_SECONDS}
        for moment, name in EVENT_NAMES.items()
    }
    server = {"type": "local", **commands.server(env={CLIENT_VARIABLE: "copilot"}, tools=["*"])}
    if setup.project:
        rule = shared_rule(setup.project, "copilot", (AGENTS_FILE, "CLAUDE.md", "GEMINI.md"))
    else:
        rule = [rule_block(folder / "copilot-instructions.md", "copilot")]
    return [
        Hooks(folder / f"hooks/{NAME}.json", hooks, "disableAllHooks", required={"version": 1}),
        Server(folder / ("mcp.json" if setup.project else "mcp-config.json"), ("mcpServers",), server),
        *rule,
        *(OwnFile(folder / f"skills/{name}/SKILL.md", _skill(name, text)) for name, text in slash_commands().items()),
    ]


def _skill(name: str, text: str) -> str:
    return f"---\nname: {name}\ndescription: {title_of_command(text)}\ndisable-model-invocation: true\n---\n\n{text}"


CLIENT = Client(
    profile=Profile(
        name="copilot",
        title="Copilot CLI",
        can=Capabilities(
            context_limit=10_000,
            measure=utf8_bytes,
            instructions_are_capped=True,
            may_deny_tools=True,
            blocks_tools=True,
            shows_receipt_at=(Moment.SESSION_START, Moment.STOP),
        ),
    ),
    tested="1.0.102, driven in CI",
    limits=(
        "Of several prompt hooks, only the last one's text reaches the model, so a hook of yours can displace the task "
        "briefing.",
        "After a compaction, the briefing comes with the next tool result or prompt. That copy stays in the "
        "conversation, so resuming then gives a second.",
        "The slash commands are skills, which `--prompt` does not expand. The hand-off has no to-dos.",
    ),
    home_variable="COPILOT_HOME",
    default_home=".copilot",
    programs=("copilot",),
    opening=Opening(("-i",), ("--resume={}",)),
    trace="session-state",
    aliases=("copilot-cli",),
    runs_hooks_of=("claude", "vscode"),
    is_caller=is_caller,
    moments=(*EVENT_NAMES, Moment.SUBAGENT_START),
    parse_hook=parse_hook,
    format_reply=format_reply,
    payload=PayloadFields("sessionId", others=("transcriptPath", "source")),
    transcripts=FORMAT,
    config=_config,
    left_for_user=lambda setup: (
        f"Restart Copilot CLI{f', and trust {setup.project} when it asks' if setup.project else ''}.",
    ),
)
