"""Sends forms to the daemon, and remembers what each did for as long as the viewer runs, so that it can be undone."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from zm.base.errors import Conflict

Json = dict[str, Any]


@dataclass
class Action:
    number: int
    name: str
    page: str
    result: Json
    is_undone: bool = False

    @property
    def can_be_undone(self) -> bool:
        return bool(self.result.get("undo")) and not self.is_undone


class Actions:
    def __init__(self, call: Callable[..., Json]) -> None:
        self._call = call
        self._lock = threading.Lock()
        self._done: list[Action] = []
        self._last_form: dict[str, str] = {}

    def take(self, page: str, form: dict[str, str]) -> Action:
        """A form carries a mark of the page that it was on, so the same one again is a double click or a reload."""
        with self._lock:
            if form != self._last_form or not self._done:
                name = form.get("action", "")
                result = self._undo(form.get("id", "")) if name == "undo" else self._call("press_button", **form)
                self._done.append(Action(len(self._done) + 1, name, page, result))
                self._last_form = form
            return self._done[-1]

    def numbered(self, number: str) -> Action | None:
        return next((each for each in self._done if str(each.number) == number), None)

    def open_to_undo(self, page: str) -> list[Action]:
        """The latest comes first."""
        return [each for each in reversed(self._done) if each.page == page and each.can_be_undone]

    def _undo(self, number: str) -> Json:
        action = self.numbered(number)
        if action is None or not action.can_be_undone:
            raise Conflict("That has been undone already.")
        result = self._call("undo_button", **action.result["undo"])
        action.is_undone = True
        return result
