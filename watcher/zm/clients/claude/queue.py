"""Prompts typed while the model was busy.

They are logged as they join a queue. Newer versions log them again on delivery; older ones only note that something
left the queue, so there the queue's record is the only one. The state holds offsets, never the prompts.
"""

from collections.abc import Callable
from typing import Any

from zm.capture.entries import Record
from zm.clients.claude.typed_text import typed_text

_MOST_WAITING = 20


class PromptQueue:
    def __init__(self, state: dict[str, Any], earlier: Callable[[int], Record]) -> None:
        self._waiting: list[int] = state.setdefault("queued", [])
        self._handed_over: list[int] = state.setdefault("handed_over", [])
        self._taken: list[int] = state.setdefault("taken_from_queue", [])
        self._earlier = earlier

    def note(self, record: Record, offset: int) -> None:
        operation, text = record.get("operation"), _prompt(record)
        if operation == "enqueue" and text and not text.startswith("/"):
            self._waiting[:] = [*self._waiting, offset][-_MOST_WAITING:]
        elif operation == "remove":
            named = [each for each in self._waiting if "content" not in record or self._text_at(each) == text]
            if named:
                self._waiting.remove(named[0])
                self._handed_over.append(named[0])
        elif operation == "popAll":  # Taken back into the editor.
            self._waiting.clear()

    def delivered(self, text: str) -> None:
        """Takes a prompt out of the queue, because it has a record of its own."""
        for offsets in (self._waiting, self._handed_over):
            offsets[:] = [each for each in offsets if self._text_at(each) not in text]

    def was_taken(self, text: str) -> bool:
        """Whether the queue's record has stood in for this prompt, because the model spoke before it was logged."""
        is_queued_again = any(self._text_at(each) == text for each in self._waiting + self._handed_over)
        same = [] if is_queued_again else [each for each in self._taken if self._text_at(each) == text]
        if same:
            self._taken.remove(same[0])
        return bool(same)

    def take_unlogged(self) -> list[tuple[Record, str]]:
        """Is called when the model speaks: by then, a prompt that gets a record of its own has got it."""
        if not self._handed_over:
            return []
        records = [self._earlier(offset) for offset in self._handed_over]
        self._taken[:] = [*self._taken, *self._handed_over][-_MOST_WAITING:]
        self._handed_over.clear()
        return [(record, _prompt(record)) for record in records]

    def _text_at(self, offset: int) -> str:
        return _prompt(self._earlier(offset))


def _prompt(record: Record) -> str:
    content = record.get("content")
    return typed_text(content) if isinstance(content, str) else ""
