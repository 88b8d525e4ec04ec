"""What the agent is told beside a tool's result."""

import zlib

from zm.base import clock
from zm.base.shell.steps import files_viewed, only_looks
from zm.base.text import clip, one_line, storable
from zm.briefing.audience import Audience
from zm.briefing.briefer import Briefer
from zm.briefing.landing import landing_check
from zm.briefing.parts import DATA_NOTICE, Briefing
from zm.briefing.reminders import Reminders
from zm.capture.error_signature import signature_of
from zm.learning.fixes import Fix, known_fix
from zm.memory import fence
from zm.memory.memories import MemoryService
from zm.projects.checkout_paths import within_checkout
from zm.sessions.events import ToolKind, ToolUse
from zm.sessions.windows import is_first
from zm.store.local.store import Store
from zm.store.records import Session
from zm_shims.offline import describe_age

_RETRY = "zero-memory held this call back so that you see the following first. Make the same call again."


class ToolNotes:
    def __init__(self, store: Store, memories: MemoryService, briefer: Briefer, reminders: Reminders) -> None:
        self._store = store
        self._memories = memories
        self._briefer = briefer
        self._reminders = reminders

    def before(self, audience: Audience, session: Session, tool: ToolUse) -> Briefing:
        """Any text is the reason for refusing the call: nothing else reaches the model in time."""
        if audience.settings.path_recall != "deny" or not audience.can.may_deny_tools:
            return Briefing()
        briefing = self._about_files(audience, session, tool)
        briefing.text = briefing.text and f"{_RETRY}\n{briefing.text}"
        return briefing

    def after(self, audience: Audience, session: Session, tool: ToolUse) -> Briefing:
        settings = audience.settings
        briefing = self._about_files(audience, session, tool) if settings.path_recall != "off" else Briefing()
        notes = [briefing.text]
        if tool.kind == ToolKind.SHELL and settings.known_fixes and tool.failed is not False:
            notes.append(self._about_error(audience, session, tool))
        if tool.kind == ToolKind.SHELL and settings.landing_check:
            notes.append(landing_check(self._store, self._memories, audience, session, tool))
        reminder = self._reminders.after_tool(settings, session, tool)
        briefing.text = "\n".join(filter(None, notes)) or reminder
        return briefing

    def _about_files(self, audience: Audience, session: Session, tool: ToolUse) -> Briefing:
        paths = [within_checkout(path, audience.place) for path in (*tool.paths, *files_viewed(tool.command))]
        if not paths:
            return Briefing()
        return self._briefer.file_briefing(audience, paths[:50], self._store.sessions.shown_whole(session))

    def _about_error(self, audience: Audience, session: Session, tool: ToolUse) -> str:
        # Where the client gives no exit status, an error in a log that is being read must not pass for a failure.
        signature = None if tool.failed is None and only_looks(tool.command) else signature_of(storable(tool.output))
        fix = known_fix(self._store.activity, audience.project.id, signature) if signature else None
        if fix and is_first(session, f"fix {zlib.crc32(fix.failure.key.encode())} in window {session.window}"):
            return describe_fix(fix, self._briefer.title_of(fix.failure.client))
        return ""


def describe_fix(fix: Fix, client_title: str) -> str:
    def listed(items: list[str]) -> str:
        return "; ".join(fence.as_data(clip(one_line(item), 160)) for item in items)

    lines = [
        fence.OPEN,
        DATA_NOTICE,
        f"KNOWN FIX: this error was seen {describe_age(clock.now() - fix.failure.at)} in {listed([client_title])}",
        f"- Failed: {listed([fix.failure.subject])}",
        f"- Then edited: {listed(fix.edited)}" if fix.edited else "",
        f"- Then ran: {listed(fix.commands)}" if fix.commands else "",
        f"- Then passed: {listed([fix.success.subject])}",
        fence.CLOSE,
    ]
    return "\n".join(filter(None, lines))
