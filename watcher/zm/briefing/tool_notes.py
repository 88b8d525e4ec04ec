"""What the agent is told before a tool's call or beside its result."""

import os
import zlib
from collections.abc import Callable
from dataclasses import replace

from zm.base import clock
from zm.base.files import is_within
from zm.base.shell.steps import files_viewed, only_looks
from zm.base.text import clip, one_line, storable
from zm.briefing.audience import Audience
from zm.briefing.briefer import Briefer
from zm.briefing.landing import landing_check
from zm.briefing.parts import DATA_NOTICE, Briefing
from zm.briefing.reminders import Reminders
from zm.briefing.task_briefing import compose_memories
from zm.capture.error_signature import signature_of
from zm.learning.fixes import Fix, known_fix
from zm.memory import fence
from zm.memory.memories import MemoryService
from zm.projects.checkout_paths import within_checkout
from zm.projects.places import Place, locate
from zm.sessions.events import ToolKind, ToolUse
from zm.sessions.windows import is_first, note_told, told_to
from zm.store.local.store import Store
from zm.store.records import Project, Session
from zm_shims.offline import describe_age

_HELD_BACK = (
    "zero-memory held this call back, once, so that you see the following first. None of it has run, and nothing is "
    "forbidden. Do what applies, if anything, and then make the call again."
)


class ToolNotes:
    def __init__(
        self,
        store: Store,
        memories: MemoryService,
        briefer: Briefer,
        reminders: Reminders,
        open_project: Callable[[Place], Project | None],
    ) -> None:
        """`open_project` returns the project of a place, if it is known and not ignored."""
        self._open_project = open_project
        self._store = store
        self._memories = memories
        self._briefer = briefer
        self._reminders = reminders

    def before(self, audience: Audience, session: Session, tool: ToolUse, subagent: str | None = None) -> Briefing:
        """Any text is the reason for refusing the call: nothing else reaches the model in time."""
        if not audience.can.may_deny_tools:
            return Briefing()
        briefing = self._about_command(audience, session, tool, subagent, "MEMORIES to heed before this command")
        if audience.settings.path_recall == "deny":
            briefing = self._with_files(briefing, audience, session, tool, subagent)
        briefing.text = briefing.text and f"{_HELD_BACK}\n{briefing.text}"
        return briefing

    def after(self, audience: Audience, session: Session, tool: ToolUse, subagent: str | None = None) -> Briefing:
        settings = audience.settings
        # This finds something only where the client could not be told before the call.
        briefing = self._about_command(audience, session, tool, subagent, "MEMORIES about the command that just ran")
        if settings.path_recall != "off":
            briefing = self._with_files(briefing, audience, session, tool, subagent)
        if subagent:  # The rest is its parent's business.
            return briefing
        notes = [briefing.text]
        if tool.kind == ToolKind.SHELL and settings.known_fixes and tool.failed is not False:
            notes.append(self._about_error(audience, session, tool))
        if tool.kind == ToolKind.SHELL and settings.landing_check:
            notes.append(landing_check(self._store, self._memories, audience, session, tool))
        reminder = self._reminders.after_tool(settings, session, tool)
        briefing.text = "\n".join(filter(None, notes)) or reminder
        return briefing

    def at_subagent_start(self, audience: Audience, session: Session, subagent: str) -> Briefing:
        return _for_subagent(self._briefer.subagent_briefing(audience), session, subagent)

    def _about_command(
        self, audience: Audience, session: Session, tool: ToolUse, subagent: str | None, heading: str
    ) -> Briefing:
        """They come even if a briefing has listed them, since the point is the moment."""
        waiting = self._briefer.waiting_for(audience, tool) if tool.command else []
        if not waiting:
            return Briefing()
        listener = f"commands of {subagent or f'window {session.window}'}"
        told = told_to(session, listener)
        due = [memory for memory in waiting if memory.id not in told]
        note_told(session, listener, [memory.id for memory in due])
        briefing = compose_memories([], heading, due, audience.budget, audience.budget.share(0.4), share_evenly=True)
        briefing.reasons = dict.fromkeys(briefing.shown_ids, "Saved for a command that the agent ran.")
        return _for_subagent(briefing, session, subagent) if subagent else briefing

    def _with_files(
        self, earlier: Briefing, audience: Audience, session: Session, tool: ToolUse, subagent: str | None
    ) -> Briefing:
        paths = [within_checkout(path, audience.place) for path in (*tool.paths, *files_viewed(tool.command))]
        if not paths:
            return earlier
        shown = told_to(session, subagent) if subagent else self._store.sessions.shown_whole(session)
        briefing = self._briefer.file_briefing(audience, paths[:50], shown.union(earlier.shown_ids))
        for below, inside in self._repositories_below(audience, paths[:50]):
            briefing = briefing.followed_by(self._of_repository(below, session, inside, shown, subagent))
        return earlier.followed_by(_for_subagent(briefing, session, subagent) if subagent else briefing)

    def _repositories_below(self, audience: Audience, paths: list[str]) -> list[tuple[Audience, list[str]]]:
        """For a session that started above its repositories: the first that it reaches into, with the paths."""
        files = [] if audience.place.common_git_dir else [os.path.join(audience.place.root, path) for path in paths]
        for file in files:
            place = locate(os.path.dirname(file))
            if place.common_git_dir and (project := self._open_project(place)):
                inside = [within_checkout(each, place) for each in files if is_within(each, place.root)]
                return [(replace(audience, place=place, project=project), inside)]
        return []

    def _of_repository(
        self, audience: Audience, session: Session, paths: list[str], shown: set[str], subagent: str | None
    ) -> Briefing:
        """Its briefing comes once, since the session's own was about the folder above."""
        is_new = is_first(session, f"{audience.project.id} for {subagent or f'window {session.window}'}")
        about_files = self._briefer.file_briefing(audience, paths, shown)
        opening = (
            self._briefer.subagent_briefing(audience, besides=shown.union(about_files.shown_ids))
            if is_new
            else Briefing()
        )
        return opening.followed_by(about_files)

    def _about_error(self, audience: Audience, session: Session, tool: ToolUse) -> str:
        # Where the client gives no exit status, an error in a log that is being read must not pass for a failure.
        signature = None if tool.failed is None and only_looks(tool.command) else signature_of(storable(tool.output))
        fix = known_fix(self._store.activity, audience.project.id, signature, tool.command) if signature else None
        if fix and is_first(session, f"fix {zlib.crc32(fix.failure.key.encode())} in window {session.window}"):
            return describe_fix(fix, self._briefer.title_of(fix.failure.client))
        return ""


def _for_subagent(briefing: Briefing, session: Session, subagent: str) -> Briefing:
    """A subagent has a context of its own, so its parent's window does not count as holding these memories."""
    note_told(session, subagent, [*briefing.rule_ids, *(memory.id for memory in briefing.whole)])
    return Briefing(briefing.text, clipped=briefing.whole + briefing.clipped, reasons=briefing.reasons)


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
        f"- {'This worked instead' if fix.is_replacement else 'Then passed'}: {listed([fix.success.subject])}",
        fence.CLOSE,
    ]
    return "\n".join(filter(None, lines))
