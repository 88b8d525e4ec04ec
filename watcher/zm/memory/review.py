"""What awaits a person's decision."""

from typing import NamedTuple

from zm.base import clock
from zm.base.text import clip, one_line, printable
from zm.memory.kinds import LOOP_KINDS
from zm.memory.lifetime import ENDED, is_dormant
from zm.memory.memories import MemoryService, homes_seen_from
from zm.memory.staleness import Staleness
from zm.projects.places import Place
from zm.store.checkout_view import belongs_in_files
from zm.store.local.store import Store
from zm.store.records import REVERSED, Memory, View

_MOST = 10_000
_MOST_IN_A_HURRY = 100


class Reversal(NamedTuple):
    memory: Memory  # The user's own, which the team had.
    heir: Memory | None
    at: float

    @property
    def outcome(self) -> str:
        return f"replaced by {self.heir.author}" if self.heir else "retired on the team server"


class Waiting(NamedTuple):
    candidates: list[Memory]
    disputed: list[Memory]
    stale: list[Memory]
    abandoned: list[Memory]  # Their branches were deleted unmerged.
    dormant: list[Memory]
    reversed: list[Memory]


class Review:
    def __init__(self, store: Store, memories: MemoryService) -> None:
        self._store, self._stored = store, store.memories
        self._memories = memories
        self._ends: tuple[int, list[Memory]] = -1, []

    def waiting(self, place: Place, project_id: str, *, hurried: bool = False) -> Waiting:
        homes, most = homes_seen_from(project_id), _MOST_IN_A_HURRY if hurried else _MOST
        staleness = Staleness(self._memories, place, project_id, hurried=hurried)
        with_paths = staleness.judged(self._stored.marked("with-paths", [project_id], most))
        return Waiting(
            self._stored.marked("candidate", homes, most),
            self._stored.marked("disputed", homes, most),
            [memory for memory in with_paths if memory.stale],
            self.abandoned(project_id),
            self.dormant(homes, most),
            [each.memory for each in self.reversals(project_id)],
        )

    def dormant(self, homes: tuple[str, ...], most: int = _MOST) -> list[Memory]:
        return list(filter(is_dormant, self._stored.newest(View(homes, tuple(LOOP_KINDS)), most)))

    def abandoned(self, *project_ids: str) -> list[Memory]:
        own = (each for each in self._stored.not_landed() if each.project_id in project_ids and not each.author)
        return [each for each in own if each.branch_state == "deleted"]

    def reversals(self, project_id: str | None = None) -> list[Reversal]:
        """Returns those that the user has not acknowledged. One that they made on another machine is none."""
        found = []
        for memory in filter(None, map(self._stored.get, self._store.journal.notes_under(REVERSED))):
            heir = self._stored.get(memory.superseded_by) if memory.superseded_by else None
            is_anothers = (heir and heir.author) if memory.superseded_by else memory.state_reason != ENDED
            if is_anothers and memory.state != "current" and project_id in (None, memory.project_id):
                found.append(Reversal(memory, heir, self._store.journal.note(REVERSED + memory.id) or 0))
        return found

    def acknowledge(self, memory_id: str) -> bool:
        """Returns whether it was a reversal."""
        is_reversal = any(each.memory.id == memory_id for each in self.reversals())
        if is_reversal:
            self._store.journal.drop_note(REVERSED + memory_id)
        return is_reversal

    def retire_ended(self) -> None:
        """A memory file, or a teammate's memory, is not ours to change. It is only left out from then on."""
        if self._ends[0] != (version := self._stored.version):
            self._ends = version, self._stored.with_an_end()
        for memory in self._ends[1]:
            if (memory.until or 0) <= clock.now() and not (memory.author or belongs_in_files(memory)):
                self._memories.forget(memory.id, ENDED)


def describe_reversal(reversal: Reversal) -> str:
    memory, heir = reversal.memory, reversal.heir
    texts = [printable(clip(one_line(each.content), 100)) for each in (memory, heir) if each]
    return f'{memory.kind} "{texts[0]}" was {reversal.outcome}' + (f' with "{texts[1]}"' if heir else "")
