"""Short nudges to recall or save."""

from zm.base.settings import Settings
from zm.base.shell.steps import SEARCHERS, steps_of
from zm.learning.statements import is_correction
from zm.sessions.events import ToolKind, ToolUse
from zm.sessions.receipt import BY_TOOL
from zm.sessions.windows import is_first
from zm.store.local.store import Store
from zm.store.records import Session

_EDITED = "edited a file"
_CORRECTION = "The user seems to be correcting you. If the correction will still hold next time, call remember."


class Reminders:
    def __init__(self, store: Store) -> None:
        self._store = store

    def at_prompt(self, settings: Settings, session: Session, prompt: str) -> str:
        if settings.reminders == "off":
            return ""
        if is_correction(prompt) and is_first(session, f"correction in window {session.window}"):
            return _marked(_CORRECTION)
        if settings.reminders == "every-turn":
            return _marked(settings.reminder_text)
        has_written = _EDITED in session.noted or session.saves_reported > 0
        return self._once(settings, session, "write") if has_written else ""

    def after_tool(self, settings: Settings, session: Session, tool: ToolUse) -> str:
        if tool.kind == ToolKind.EDIT:
            is_first(session, _EDITED)
        if settings.reminders != "moments":
            return ""
        if tool.failed:
            return self._once(settings, session, "failure")
        searches = any(step.program in SEARCHERS and not step.is_piped_into for step in steps_of(tool.command))
        return self._once(settings, session, "search") if searches or tool.kind == ToolKind.SEARCH else ""

    def _once(self, settings: Settings, session: Session, moment: str) -> str:
        """An agent that has read from memory needs no telling."""
        is_due = is_first(session, f"reminder on {moment}") and not self._store.sessions.has_had(session.key, BY_TOOL)
        return _marked(settings.reminder_text) if is_due else ""


def _marked(text: str) -> str:
    return f"[zero-memory] {text}"
