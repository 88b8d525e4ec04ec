"""What a project has to offer a session briefing, kept ready until a memory changes."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from zm.memory.kinds import LASTING_KINDS, LOOP_KINDS, PASSING_KINDS
from zm.memory.memories import homes_seen_from, use_boost, visible_from
from zm.store.checkout_view import CheckoutView, current_view
from zm.store.protocol import Memories
from zm.store.records import Mark, Memory, Rule

_MOST = 120
_MOST_MARKED = 5000
# So that the greatest boost for being used, a tenth, moves a memory ten places forward.
_PLACES_PER_BOOST = 100
# However many decisions there are, the newest saves of other kinds still get a look in.
_LASTING_PER_PASSING = 3


@dataclass(frozen=True)
class BriefingCandidates:
    rules: list[Rule]
    pinned: list[Memory]
    loops: list[Memory]
    loop_count: int
    memories: list[Memory]  # Best first.
    memory_count: int
    skipped: tuple[str, ...] = ()  # Of the checkout's memory files, each in a sentence.

    def without(self, memory_ids: Collection[str]) -> "BriefingCandidates":
        pinned, loops, memories = (
            [memory for memory in section if memory.id not in memory_ids]
            for section in (self.pinned, self.loops, self.memories)
        )
        loop_count = self.loop_count - len(self.loops) + len(loops)
        memory_count = self.memory_count - len(self.memories) + len(memories)
        return BriefingCandidates(self.rules, pinned, loops, loop_count, memories, memory_count, self.skipped)


class CandidateCache:
    def __init__(self, stored: Memories, at_least: int = 0) -> None:
        self._most = max(_MOST, at_least)
        self._stored = stored
        self._cached = lru_cache(maxsize=16)(self._gather)
        self._cached_marked = lru_cache(maxsize=32)(self._gather_marked)

    def of(self, project_id: str | None) -> BriefingCandidates:
        return self._cached(project_id, self._stored.version, current_view())

    def with_paths(self, project_id: str) -> list[Memory]:
        return self._cached_marked("with-paths", project_id, self._stored.version, current_view())

    def with_commands(self, project_id: str) -> list[Memory]:
        return self._cached_marked("with-commands", project_id, self._stored.version, current_view())

    def _gather_marked(self, mark: Mark, project_id: str, _version: int, _view: CheckoutView | None) -> list[Memory]:
        return self._stored.marked(mark, homes_seen_from(project_id), _MOST_MARKED)

    def _gather(self, project_id: str | None, _version: int, _view: CheckoutView | None) -> BriefingCandidates:
        rules = self._stored.rules(visible_from(project_id))
        promoted = {rule.memory_id for rule in rules}
        homes = homes_seen_from(project_id)
        pinned = [memory for memory in self._stored.marked("pinned", homes, self._most) if memory.id not in promoted]
        listed_above = promoted | {memory.id for memory in pinned}

        def newest(kinds: tuple[str, ...]) -> tuple[list[Memory], int]:
            view = visible_from(project_id, kinds)
            found = self._stored.newest(view, self._most)
            kept = [memory for memory in found if memory.id not in listed_above]
            return kept, self._stored.count(view) - (len(found) - len(kept))

        (lasting, lasting_count), (passing, passing_count) = newest(LASTING_KINDS), newest(PASSING_KINDS)
        places = [(index / _LASTING_PER_PASSING, memory) for index, memory in enumerate(lasting)]
        places += [(index + 0.9, memory) for index, memory in enumerate(passing)]
        places.sort(key=lambda place: place[0] - _PLACES_PER_BOOST * use_boost(place[1]))
        memories = [memory for _, memory in places]
        return BriefingCandidates(rules, pinned, *newest(LOOP_KINDS), memories, lasting_count + passing_count)
