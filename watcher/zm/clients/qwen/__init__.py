"""Qwen Code."""

from dataclasses import replace
from typing import Any

from zm import NAME
from zm.briefing.budget import utf16_units
from zm.clients import hook_json
from zm.clients.client import CLIENT_VARIABLE, Client, Opening, Setup
from zm.clients.config_entries import ConfigEntry, Hooks, Server
from zm.clients.guidance import command_files, rule_file
from zm.clients.qwen.transcript import FORMAT, TOOLS, outcome_of, typed_text
from zm.clients.records import embedded_object, optional_string, text_blocks
from zm.sessions.events import Capabilities, Event, Moment, Profile, Reply, Start, ToolUse


def _matcher(tools: tuple[str, ...]) -> str:
    return f"^({'|'.join(tools)})$"


# Not at a subagent's start: what that hook says does not reach the built-in agents.
_HOOKS = {
    Moment.SESSION_START: None,
    Moment.PROMPT: None,
    Moment.BEFORE_TOOL: _matcher(TOOLS.shell),
    Moment.AFTER_TOOL: _matcher(TOOLS.names),
    Moment.TOOL_FAILED: _matcher(TOOLS.shell),
    Moment.BEFORE_COMPACTION: None,
    Moment.STOP: None,
    Moment.END: None,
}


def _read_tool(moment: Moment, payload: dict[str, Any]) -> ToolUse | None:
    if payload.get("is_interrupt"):
        return None
    said = payload.get("error") or embedded_object(payload.get("tool_response")).get("llmContent")
    outcome = outcome_of("\n".join(text_blocks(said)), moment == Moment.TOOL_FAILED)
    return TOOLS.use(payload.get("tool_name"), payload["tool_input"], outcome)


def _parse_hook(moment: Moment, payload: dict[str, Any]) -> Event | None:
    prompt = optional_string(payload.get("submitted_prompt")) or optional_string(payload.get("prompt"))
    if moment == Moment.PROMPT and prompt is None:  # The hook also fires whenever a tool's result is sent.
        return None
    event = hook_json.parse_hook(_read_tool, typed_text, moment, payload | {"prompt": prompt})
    # What the start hook said is part of the system prompt, and is not restored with the conversation.
    return replace(event, start=Start.CLEARED) if event and event.start == Start.RESUMED else event


def _format_reply(moment: Moment, reply: Reply) -> bytes:
    reply = replace(reply, for_model=hook_json.safe_when_escaped(reply.for_model))
    return hook_json.format_reply(moment, reply, also_heard_at=Moment.BEFORE_COMPACTION)


def _config(setup: Setup) -> list[ConfigEntry]:
    commands, folder = setup.commands, setup.project / ".qwen" if setup.project else setup.home
    matchers = _HOOKS | {Moment.BEFORE_TOOL: _matcher(TOOLS.names)} if commands.checks_every_call else _HOOKS
    # Older versions take a time-out in milliseconds only. Newer ones do so from 1,000 on.
    hooks = hook_json.groups(matchers, commands, timeout=hook_json.TIMEOUT_SECONDS * 1000, warns=True)
    # Without alwaysLoadTools the model sees none of the tools until it searches for them.
    server = commands.server(env={CLIENT_VARIABLE: "qwen"}, alwaysLoadTools=True)
    return [
        Hooks(folder / "settings.json", hooks, "disableAllHooks"),
        Server(folder / "settings.json", ("mcpServers",), server),
        rule_file(folder / f"rules/{NAME}.md"),
        *command_files(folder / "commands", "{{args}}"),
    ]


CLIENT = Client(
    profile=Profile(
        name="qwen",
        title="Qwen Code",
        can=Capabilities(
            context_limit=10_000,
            measure=utf16_units,
            instructions_are_capped=True,  # The rules come with the briefing.
            summariser_hears_hooks=True,
            transcript_tracks_branch=True,
            may_deny_tools=True,
            blocks_tools=True,
            shows_receipt_at=(Moment.SESSION_START, Moment.STOP),
        ),
    ),
    tested="0.24.4, driven in CI",
    limits=(
        "The model sees `<` and `>` in a briefing as `&lt;` and `&gt;`.",
        "Its transcripts do not tell a script's prompt from yours. With `QWEN_RUNTIME_DIR`, earlier sessions are found "
        "only if you name that folder to `zm backfill`.",
    ),
    home_variable="QWEN_HOME",
    default_home=".qwen",
    programs=("qwen",),
    opening=Opening(("-i",), ("--resume", "{}")),
    aliases=("qwen-code",),
    moments=_HOOKS,
    parse_hook=_parse_hook,
    format_reply=_format_reply,
    transcripts=FORMAT,
    config=_config,
    left_for_user=lambda _setup: ("Restart Qwen Code.",),
)
