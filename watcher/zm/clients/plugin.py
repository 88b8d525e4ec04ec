"""What our JavaScript plugins send, and what they are answered. Their side is in the bundles' session.js."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from zm.briefing.budget import utf16_units
from zm.capture.entries import Entry, Message, Origin
from zm.capture.tailer import MALFORMED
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
from zm.clients.toolset import Outcome, Toolset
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
        """One file, since clients load every file in their folder as a plugin."""
        setup = {
            "shim": list(commands.shim),
            "state": commands.state,
            "checksCalls": commands.wants(Moment.BEFORE_TOOL),
            "watched": self.tools.names,
            "mirrored": [*self.tools.shell, *self.tools.edit, *(self.tools.todos or ())[:1]],
        }
        parts = [bundled("plugins/session.js"), f"const SETUP = {json.dumps(setup)};\n", bundled(self.script)]
        return OwnFile(file, "\n".join(parts))

    def parse_hook(self, moment: Moment, payload: dict[str, Any]) -> Event | None:
        where = session_and_folder(payload.get("session_id"), payload.get("cwd"))
        if where is None:
            return None
        return Event(
            moment,
            *where,
            transcript=transcript_path(payload.get("transcript_path")),
            start=start_of(payload),
            prompt=self._prompt(payload),
            tool=self.tools.use(payload.get("tool"), payload.get("args"), self._outcome(payload)),
            from_subagent=payload.get("subagent") is True,
            entries=unsent_entries(payload, self._entries),
        )

    def format_reply(self, _moment: Moment, reply: Reply) -> bytes:
        fields = {
            "context": reply.for_model if self.shows_lines else reply.for_model_with_warning,
            "line": self.shows_lines and reply.for_person,
            "refusal": reply.refusal,
            "taken": reply.took_entries,
        }
        return orjson.dumps({key: value for key, value in fields.items() if value})

    def _prompt(self, fields: dict[str, Any]) -> str:
        return as_typed(self.typed(optional_string(fields.get("prompt")) or ""))

    def _outcome(self, call: dict[str, Any]) -> Outcome:
        failed = call["failed"] if isinstance(call.get("failed"), bool) else None
        return self.tools.outcome(optional_string(call.get("output")) or "", failed, exit_status(call.get("status")))

    def _entries(self, happening: dict[str, Any], origin: Origin, key: str) -> Sequence[Entry]:
        if prompt := self._prompt(happening):
            return [Message(origin, key, "user", prompt)]
        if answer := optional_string(happening.get("answer")):
            return [Message(origin, key, "assistant", answer)]
        return self.tools.entries(origin, key, happening["tool"], happening.get("args"), self._outcome(happening))


def unsent_entries(
    payload: dict[str, Any], read: Callable[[dict[str, Any], Origin, str], Iterable[Entry]]
) -> tuple[Entry, ...]:
    """What one of our plugins has kept for the mirror. `read` gets each happening, with its origin and key."""
    unsent, entries = payload.get("unsent"), list[Entry]()
    for happening in unsent if isinstance(unsent, list) else ():
        with suppress(*MALFORMED):
            origin = Origin(
                identifier(happening["session_id"]), absolute_path(happening["cwd"]), float(happening["at"])
            )
            entries += read(happening, origin, identifier(happening["key"]))
    return tuple(entries)
