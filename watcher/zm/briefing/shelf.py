"""What a project has to offer a session briefing, kept ready until a memory changes."""

from dataclasses import dataclass
from functools import lru_cache

from zm.memory.kinds import LASTING_KINDS, LOOP_KINDS, PASSING_KINDS
from zm.memory.memories import visible_from
from zm.store.protocol import Memories
from zm.store.records import Memory, Rule

_MOST = 120
# However many decisions there are, the newest saves of other kinds still get a look in.
_LASTING_PER_PASSING = 3


@dataclass(frozen=True)
class Shelf:
    rules: list[Rule]
    loops: list[Memory]
    loop_count: int
    memories: list[Memory]  # Best first.
    memory_count: int


class Shelves:
    def __init__(self, stored: Memories) -> None:
        self._stored = stored
        self._cached = lru_cache(maxsize=16)(self._gather)

    def of(self, project_id: str | None) -> Shelf:
        return self._cached(project_id, self._stored.version)

    def _gather(self, project_id: str | None, _version: int) -> Shelf:
        rules = self._stored.rules(visible_from(project_id))
        promoted = {rule.memory_id for rule in rules}

        def newest(kinds: tuple[str, ...]) -> tuple[list[Memory], int]:
            view = visible_from(project_id, kinds)
            found = self._stored.newest(view, _MOST)
            kept = [memory for memory in found if memory.id not in promoted]
            return kept, self._stored.count(view) - (len(found) - len(kept))

        (lasting, lasting_count), (passing, passing_count) = newest(LASTING_KINDS), newest(PASSING_KINDS)
        turns = [(index / _LASTING_PER_PASSING, memory) for index, memory in enumerate(lasting)]
        turns += [(index + 0.9, memory) for index, memory in enumerate(passing)]
        memories = [memory for _, memory in sorted(turns, key=lambda turn: turn[0])]
        return Shelf(rules, *newest(LOOP_KINDS), memories, lasting_count + passing_count)
