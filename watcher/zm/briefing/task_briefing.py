"""What a prompt gets: the few memories that bear on it, or nothing."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from zm.briefing.budget import Budget, Page
from zm.briefing.parts import DATA_NOTICE, Briefing, list_memories
from zm.memory import fence
from zm.memory.memories import use_boost
from zm.search.passages import from_passage
from zm.search.relevance import Assessment
from zm.store.records import Memory

_MOST = 3
_REMINDER_ROOM = 600
_LABELS_SIZE = 110  # About what a line takes besides its memory's text.
_MEMORY_SHARE = 0.15  # Each.


class Decision(NamedTuple):
    assessment: Assessment
    held_back_because: str | None


def decide(assessments: list[Assessment], already_shown: Collection[str]) -> list[Decision]:
    """Staleness and use change the order of those that pass the gate, never who passes."""

    def rank(each: Assessment) -> tuple[bool, bool, float]:
        return each.passes, not each.memory.stale, each.score * use_boost(each.memory) - each.threshold

    ranked = sorted(assessments, key=rank, reverse=True)
    # Long memories may mention everything. While short ones pass, only the best long one has a place, and the last.
    short = [each for each in ranked if each.passes and each.passage is None][: _MOST - 1]
    decisions = []
    for place, each in enumerate([*short, *(each for each in ranked if each not in short)]):
        reason = None
        if not each.passes:
            reason = "below the threshold"
        elif place >= _MOST:
            reason = f"not among the best {_MOST}"
        elif each.memory.id in already_shown:
            reason = "already in this context window"
        decisions.append(Decision(each, reason))
    return decisions


def as_shown(assessment: Assessment, budget: Budget) -> Memory:
    """A memory that is too long to be shown whole is shown from the passage that bears on the prompt."""
    memory = assessment.memory
    return replace(memory, content=from_passage(memory.content, assessment.passage, budget.share(_MEMORY_SHARE)))


def compose_memories(
    opening: list[str],
    heading: str,
    memories: list[Memory],
    budget: Budget,
    room: int | None,
    *,
    share_evenly: bool = False,
    closing: Sequence[str] = (),
) -> Briefing:
    """Returns a fenced list and any closing lines, or nothing. With `share_evenly`, long ones are cut so all fit."""
    page, briefing = Page(budget, reserved=len(fence.CLOSE) + min(_REMINDER_ROOM, budget.share(0.1))), Briefing()
    page.add(*opening, fence.OPEN, DATA_NOTICE)
    closing = closing if page.reserve(closing) else ()
    each = budget.share(_MEMORY_SHARE) if room is None else min(budget.share(_MEMORY_SHARE), max(room - 150, 40))
    if share_evenly and room:
        each = min(each, _even_share([budget.measure(memory.content) for memory in memories], room))
    added = list_memories(page, briefing, heading, memories, each=each, within=page.room if room is None else room)
    if added or closing:
        briefing.text = page.text(*closing, fence.CLOSE)
        # This is as much of them as a hook ever shows, so showing them again would add nothing.
        briefing.whole, briefing.clipped = briefing.whole + briefing.clipped, []
    return briefing


def _even_share(sizes: list[int], room: int) -> int:
    """Returns the size to which the longest texts must be cut for all of them to fit."""
    room -= _LABELS_SIZE * (len(sizes) + 1)
    for placed, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - placed)):
            return max(share, 40)
        room -= size
    return max(sizes, default=0) + _LABELS_SIZE
