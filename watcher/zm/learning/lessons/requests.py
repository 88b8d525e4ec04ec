"""Cuts what a model has yet to read into requests, and finds a request again by its name.

A name says where its run of turns or memories begins and how long it is, and holds a hash of them all. It depends on
nothing of this machine, so an answer fits wherever the same history lies.
"""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import TypeVar

from zm.base.text import clip
from zm.base.times import to_iso
from zm.learning.lessons.digest import as_text, digest_lines, may_teach, most_characters
from zm.memory.kinds import LOOP_KINDS
from zm.memory.memories import wants_cues
from zm.store.local.lessons import Lessons
from zm.store.records import Memory, Turn

Item = TypeVar("Item")

NAME = re.compile(r"lessons-[\d-]{10}-(?P<first>[0-9a-f]{6})-(?P<count>\d{1,5})-[0-9a-f]{8}|cues-[0-9a-f]{12}")

_NOTE_CHARACTERS = 400
_CUES_CHARACTERS = 350  # What the answer takes for each note, which counts as much as the note itself.
_KNOWN_CHARACTERS = 160
_KNOWN_SHARE = 0.2
_MOST_KNOWN = 300


@dataclass(frozen=True)
class Request:
    """It asks either for the lessons in some turns, or for the cues of some memories."""

    project_id: str
    turns: Sequence[Turn] = ()
    memories: Sequence[Memory] = ()

    @property
    def name(self) -> str:
        if not self.turns:
            return f"cues-{_hash(*sorted(map(label_of, self.memories)))[:12]}"
        first, keys = self.turns[0], [turn.key for turn in self.turns]
        return f"lessons-{to_iso(first.at)[:10]}-{_hash(first.key)[:6]}-{len(keys)}-{_hash(*keys)[:8]}"


def label_of(memory: Memory) -> str:
    return _hash(memory.content)[:8]


def instructions(subject: str) -> str:
    return files("zm_bundles").joinpath(f"learning/{subject}.md").read_text(encoding="utf-8")


class Requests:
    def __init__(self, stored: Lessons, characters: int) -> None:
        self._stored = stored
        self._characters = characters

    def unread_turns(self, project_id: str) -> list[Turn]:
        return list(filter(may_teach, self._stored.unread_turns(project_id)))

    def for_lessons(self, project_id: str, is_due: Callable[[Turn], bool] = lambda _turn: True) -> list[Request]:
        turns = list(filter(is_due, self.unread_turns(project_id)))
        return [Request(project_id, turns=run) for run in _runs(turns, most_characters, self._characters)]

    def lacking_cues(self, project_id: str, origins: Collection[str]) -> list[Memory]:
        memories = self._stored.unread_without_cues(project_id, origins)
        return [each for each in memories if wants_cues(each) and each.kind not in LOOP_KINDS]

    def for_cues(self, project_id: str, origins: Collection[str]) -> list[Request]:
        def size(memory: Memory) -> int:
            return min(len(memory.content), _NOTE_CHARACTERS) + _CUES_CHARACTERS

        runs = _runs(self.lacking_cues(project_id, origins), size, self._characters)
        return [Request(project_id, memories=run) for run in runs]

    def text_of(self, request: Request) -> str:
        if request.memories:
            notes = [f"[{label_of(each)}] {clip(as_text(each.content), _NOTE_CHARACTERS)}" for each in request.memories]
            return "\n".join([instructions("cues"), "NOTES", *dict.fromkeys(notes), ""])
        known, digest = self._known_lines(request.project_id), digest_lines(self._stored, request.turns)
        return "\n".join([instructions("lessons"), *known, "SESSIONS", *digest, ""])

    def _known_lines(self, project_id: str) -> list[str]:
        """Those that were said most often come first, and then the latest."""
        said = self._stored.sessions_by_memory()
        lessons = [each for each in self._stored.learned_or_put_away(project_id, _MOST_KNOWN) if each.id in said]
        lines, room = list[str](), max(self._characters * _KNOWN_SHARE, 2000)
        for lesson in sorted(lessons, key=lambda each: -said[each.id]):
            mark = "" if lesson.state in ("current", "candidate") else "Rejected: "
            line = f"[{label_of(lesson)}] {mark}{clip(as_text(lesson.content), _KNOWN_CHARACTERS)}"
            if (room := room - len(line)) > 0:
                lines.append(line)
        return ["KNOWN LESSONS", *lines, ""] if lines else []


def request_named(name: str, project_id: str, unread: Sequence[Turn]) -> Request | None:
    parts = NAME.fullmatch(name)
    if parts is None or parts["first"] is None:
        return None
    starts = (index for index, turn in enumerate(unread) if _hash(turn.key).startswith(parts["first"]))
    requests = (Request(project_id, turns=unread[start : start + int(parts["count"])]) for start in starts)
    return next((each for each in requests if each.turns and each.name == name), None)


def _runs(items: Sequence[Item], size_of: Callable[[Item], int], most: int) -> Iterator[list[Item]]:
    run, size = list[Item](), 0
    for item in items:
        if run and size + size_of(item) > most:
            yield run
            run, size = [], 0
        run.append(item)
        size += size_of(item)
    yield from [run] if run else []


def _hash(*texts: str) -> str:
    return hashlib.blake2b("\n".join(texts).encode(), digest_size=16).hexdigest()
