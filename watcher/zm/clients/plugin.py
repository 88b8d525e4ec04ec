"""What our JavaScript plugins send, and what they are answered. Their side is in the bundles' session.js."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from zm.briefing.budget import utf16_units
from zm.capture.entries import Entry, Origin
from zm.capture.parsing import MALFORMED
from zm.clients.client import Commands, bundled
from zm.clients.config_entries import OwnFile
from zm.clients.guidance import as_typed
from zm.clients.hook_json import start_of
from zm.clients.records import (
    absolute_path,
    exit_status,
    identifier,
    optional_string,
    session_and_folder,
    transcript_path,
)
from zm.clients.toolset import Happening, Toolset
from zm.sessions.events import Capabilities, Event, Moment, Reply

MOMENTS = (Moment.SESSION_START, Moment.PROMPT, Moment.BEFORE_TOOL, Moment.AFTER_TOOL, Moment.STOP)


def capabilities(*, shows_lines: bool, is_mirrored: bool = True, anchors: bool = False) -> Capabilities:
    return Capabilities(
        context_limit=10_000,
        measure=utf16_units,
        instructions_are_capped=True,  # The rules come with the briefing.
        summariser_hears_hooks=anchors,
        transcript_tracks_branch=is_mirrored,
        may_deny_tools=True,
        blocks_tools=True,
        shows_receipt_at=(Moment.SESSION_START, Moment.STOP) if shows_lines else (),
    )


@dataclass(frozen=True)
class Dialect:
    script: str
    tools: Toolset
    shows_lines: bool  # To the person. Otherwise the model passes a warning on.
    typed: Callable[[str], str] = lambda prompt: prompt  # Takes off what the client puts around a prompt.

    def plugin_file(self, file: Path, commands: Commands) -> OwnFile:
        """The plugin is one file, since clients load every file in their folder as a plugin."""
        setup = {
            "shim": list(commands.shim),
            "state": commands.state,
            "checksCalls": commands.checks_every_call,
            "awaited": commands.awaited_file,
            "shell": self.tools.shell,
            "watched": self.tools.names,
            "mirrored": [*self.tools.shell, *self.tools.edit, *(self.tools.todos or ())[:1]],
        }
        parts = [bundled("plugins/session.js"), f"const SETUP = {json.dumps(setup)};\n", bundled(self.script)]
        return OwnFile(file, "\n".join(parts))

    def parse_hook(self, moment: Moment, payload: dict[str, Any]) -> Event | None:
        return parse_payload(self.tools, self._read, moment, payload)

    def format_reply(self, _moment: Moment, reply: Reply) -> bytes:
        fields = {
            "context": reply.for_model if self.shows_lines else reply.for_model_with_warning,
            "line": self.shows_lines and reply.for_person,
            "refusal": reply.refusal,
            "taken": reply.took_entries,
        }
        return orjson.dumps({key: value for key, value in fields.items() if value})

    def _read(self, fields: dict[str, Any]) -> Happening:
        prompt = as_typed(self.typed(optional_string(fields.get("prompt")) or ""))
        output = optional_string(fields.get("output")) or ""
        failed = fields["failed"] if isinstance(fields.get("failed"), bool) else None
        outcome = self.tools.outcome(output, failed, exit_status(fields.get("status")))
        answer, failure = optional_string(fields.get("answer")), optional_string(fields.get("failure"))
        rewound_to = fields["rewound"] if isinstance(fields.get("rewound"), int | float) else None
        return Happening(prompt, answer, fields.get("tool"), fields.get("args"), outcome, rewound_to, failure)


def parse_payload(
    tools: Toolset, read: Callable[[dict[str, Any]], Happening], moment: Moment, payload: dict[str, Any]
) -> Event | None:
    """Reads what any of our plugins sends. `read` gets the payload, and each item that was kept for the mirror."""
    where = session_and_folder(payload.get("session_id"), payload.get("cwd"))
    if where is None:
        return None
    now, held, unsent, entries = read(payload), payload.get("held_ids"), payload.get("unsent"), list[Entry]()
    for item in unsent if isinstance(unsent, list) else ():
        with suppress(*MALFORMED):
            origin = Origin(identifier(item["session_id"]), absolute_path(item["cwd"]), float(item["at"]))
            entries += tools.entries(origin, identifier(item["key"]), read(item))
    return Event(
        moment,
        *where,
        transcript=transcript_path(payload.get("transcript_path")),
        start=start_of(payload),
        prompt=now.prompt or "",
        tool=tools.use(now.tool, now.arguments, now.outcome),
        from_subagent=payload.get("subagent") is True,
        subagent_id=optional_string(payload.get("agent_id")) or "",
        held_ids=frozenset(map(str, held)) if isinstance(held, list) else None,
        entries=tuple(entries),
    )
