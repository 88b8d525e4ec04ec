"""Fitting text into a size that is counted in a client's own unit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


def utf8_bytes(text: str) -> int:
    return len(text.encode())


def utf16_units(text: str) -> int:
    """The length of a JavaScript string."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


@dataclass(frozen=True, slots=True)
class Budget:
    size: int
    measure: Callable[[str], int]

    def share(self, fraction: float) -> int:
        return int(self.size * fraction)

    def clip(self, text: str, size: int) -> str:
        """Returns the start of the text, and a mark if that is not all of it."""
        if len(text) <= size and self.measure(text) <= size:
            return text
        kept = text[: max(size - 4, 0)]
        while kept and (excess := self.measure(kept) + 4 - size) > 0:
            kept = kept[: -max(excess // 4, 1)]
        return f"{_to_boundary(kept)} …".lstrip()

    def clip_middle(self, text: str, size: int) -> str:
        """Keeps both ends of a message, since it may close with its question or conclusion."""
        if len(text) <= size and self.measure(text) <= size:
            return text
        head = self.clip(text, size * 3 // 5)
        tail = self.clip(text[: -size - 1 : -1], size - self.measure(head) - 3)[::-1].lstrip("… ")
        # Further lines are indented, so that none of them passes for a heading.
        return f"{head}\n  {tail}" if "\n" in text else f"{head} {tail}"


def _to_boundary(text: str) -> str:
    """Cuts the text back to the end of a line, or else of a word, if that loses little."""
    for boundary in "\n ":
        if len(shorter := text.rpartition(boundary)[0]) > len(text) * 0.75:
            return shorter.rstrip()
    return text.rstrip()


class Page:
    """Lines that together stay within a budget."""

    def __init__(self, budget: Budget, reserved: int = 0) -> None:
        self.budget = budget
        self.lines: list[str] = []
        self.room = budget.size - reserved

    def add(self, *lines: str, within: int | None = None) -> bool:
        """Adds all of the lines or, if they do not fit, none."""
        size = sum(self.budget.measure(line) + 1 for line in lines)
        if size > self.room or (within is not None and size > within):
            return False
        self.lines += lines
        self.room -= size
        return True

    def reserve(self, lines: Sequence[str]) -> bool:
        """Sets room aside for closing lines, if they fit."""
        size = sum(self.budget.measure(line) + 1 for line in lines)
        fits = size <= self.room
        self.room -= size * fits
        return fits

    def text(self, *closing_lines: str) -> str:
        """The closing lines go in the room that was reserved."""
        return "\n".join([*self.lines, *closing_lines])
