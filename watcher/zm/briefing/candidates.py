"""What a project has to offer a session briefing, kept ready until a memory changes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import zip_longest

from zm.memory.kinds import LASTING_KINDS, LOOP_KINDS, PASSING_KINDS
from zm.memory.lifetime import has_ended, is_dormant
from zm.memory.memories import homes_seen_from, use_boost, visible_from
from zm.store.checkout_view import CheckoutView, current_view
from zm.store.protocol import Memories
from zm.store.records import Mark, Memory, Origin, Rule, origin_of

_MOST = 120
_MOST_LESSONS = 1000
_MOST_MARKED = 5000
# So that the greatest boost for being used, a tenth, moves a memory ten places forward.
_PLACES_PER_BOOST = 100
_PLACES_PER_SAYING = 10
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
    def __init__(self, stored: Memories, at_least: int = 0, said_in: Callable[[], Mapping[str, int]] = dict) -> None:
        """`said_in` gives the number of sessions in which each lesson was said."""
        self._said_in = said_in
        self._most = max(_MOST, at_least)
        self._stored = stored
        self._cached = lru_cache(maxsize=16)(self._gather)
        self._cached_marked = lru_cache(maxsize=32)(self._gather_marked)

    def of(self, project_id: str | None) -> BriefingCandidates:
        """Leaves out those that have ended, and dormant tasks."""
        candidates = self._cached(project_id, self._stored.version, current_view())
        over = {each.id for each in (*candidates.pinned, *candidates.memories) if each.until and has_ended(each)}
        over |= {each.id for each in candidates.loops if has_ended(each) or is_dormant(each)}
        rules = [rule for rule in candidates.rules if not (rule.memory and has_ended(rule.memory))]
        return replace(candidates.without(over), rules=rules) if over or rules != candidates.rules else candidates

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

        said_in, above = self._said_in(), [*pinned, *filter(None, (rule.memory for rule in rules))]

        def newest(kinds: tuple[str, ...], origin: Origin, most: int = self._most) -> list[Memory]:
            found = self._stored.newest(replace(visible_from(project_id, kinds), origin=origin), most)
            return [
                replace(each, said_in=said_in[each.id]) if each.id in said_in else each
                for each in found
                if each.id not in listed_above and origin_of(each) == origin
            ]

        def count(kinds: tuple[str, ...]) -> int:
            listed = sum(each.kind in kinds and each.project_id in homes for each in above)
            return self._stored.count(visible_from(project_id, kinds)) - listed

        saved, imported = (
            _by_place(newest(LASTING_KINDS, origin), newest(PASSING_KINDS, origin)) for origin in ("saved", "imported")
        )
        lessons = sorted(newest(LASTING_KINDS + PASSING_KINDS, "learned", _MOST_LESSONS), key=_evidence, reverse=True)
        memories = [each for pair in zip_longest(saved, lessons[: self._most]) for each in pair if each] + imported
        loops = [each for origin in ("saved", "imported") for each in newest(LOOP_KINDS, origin)]
        return BriefingCandidates(
            rules, pinned, loops, count(LOOP_KINDS), memories, count(LASTING_KINDS + PASSING_KINDS)
        )


def _by_place(lasting: list[Memory], passing: list[Memory]) -> list[Memory]:
    """The newest come first, but one that is used, or that the user has had to say again, moves forward."""
    places = [(index / _LASTING_PER_PASSING, memory) for index, memory in enumerate(lasting)]
    places += [(index + 0.9, memory) for index, memory in enumerate(passing)]
    places.sort(
        key=lambda each: each[0] - _PLACES_PER_BOOST * use_boost(each[1]) - _PLACES_PER_SAYING * each[1].said_in
    )
    return [memory for _, memory in places]


def _evidence(lesson: Memory) -> tuple[float, bool, float]:
    """A lesson that was asked for by "remember that" has no sayings, and counts as much as one said twice."""
    said = lesson.said_in or 2
    return said + min(lesson.uses, 4) / 2, lesson.kind in LASTING_KINDS, lesson.created_at
