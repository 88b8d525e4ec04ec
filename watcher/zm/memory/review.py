"""What awaits a person's decision."""

from typing import NamedTuple

from zm.memory.memories import MemoryService, homes_seen_from
from zm.memory.staleness import Staleness
from zm.projects.places import Place
from zm.store.protocol import Memories
from zm.store.records import Memory

_MOST = 10_000
_MOST_IN_A_HURRY = 100


class Waiting(NamedTuple):
    candidates: list[Memory]
    disputed: list[Memory]
    stale: list[Memory]


class Review:
    def __init__(self, stored: Memories, memories: MemoryService) -> None:
        self._stored = stored
        self._memories = memories

    def waiting(self, place: Place, project_id: str, *, hurried: bool = False) -> Waiting:
        homes, most = homes_seen_from(project_id), _MOST_IN_A_HURRY if hurried else _MOST
        staleness = Staleness(self._memories, place, project_id, hurried=hurried)
        with_paths = staleness.judged(self._stored.marked("with-paths", [project_id], most))
        return Waiting(
            self._stored.marked("candidate", homes, most),
            self._stored.marked("disputed", homes, most),
            [memory for memory in with_paths if memory.stale],
        )
