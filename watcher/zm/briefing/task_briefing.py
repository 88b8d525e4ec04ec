"""What a prompt gets: the few memories that bear on it, or nothing."""

from collections.abc import Collection

from zm.base.text import storable
from zm.briefing.budget import Budget, Page
from zm.briefing.parts import DATA_NOTICE, Briefing, list_memories
from zm.capture.handoff import is_substantive
from zm.memory import fence
from zm.memory.encoder import Encoder
from zm.memory.memories import visible_from
from zm.memory.ranking import make_query
from zm.store.protocol import Memories
from zm.store.records import Evidence, Memory

_PROMPT_CHARACTERS = 1000
_PROMPT_TOKENS = 64
_MOST = 3
_MEMORY_SHARE = 0.15  # Each.

# The gate is an absolute score, never a rank: the best of a bad lot must stay out.
_KEYWORD_WEIGHT = 0.4
_LEAST_SCORE = 0.37
_LEAST_COVERAGE_WITHOUT_MODEL = 0.3


def relevant_memories(
    stored: Memories, encoder: Encoder, prompt: str, project_id: str, acknowledgements: Collection[str]
) -> list[Memory]:
    """Best first. The prompt is matched in RAM and kept nowhere."""
    text = fence.without_briefings(storable(prompt)).strip()[:_PROMPT_CHARACTERS]
    if not is_substantive(text, acknowledgements):
        return []
    matches = stored.match(make_query(text, encoder, _PROMPT_TOKENS), visible_from(project_id), 4 * _MOST)
    matches.sort(key=lambda match: _margin(match[1]), reverse=True)
    return [memory for memory, evidence in matches if _margin(evidence) >= 0][:_MOST]


def _margin(evidence: Evidence) -> float:
    """By how much it clears the gate."""
    if evidence.similarity is not None:
        return evidence.similarity + _KEYWORD_WEIGHT * evidence.coverage - _LEAST_SCORE
    if evidence.terms_matched < 2 and evidence.coverage < 0.5:
        return -1
    return evidence.coverage - _LEAST_COVERAGE_WITHOUT_MODEL


def compose_task_briefing(project_line: str, memories: list[Memory], budget: Budget) -> Briefing:
    page, briefing = Page(budget, reserved=len(fence.CLOSE)), Briefing(project_line)
    page.add(fence.TASK_MARK, project_line, fence.OPEN, DATA_NOTICE)
    heading, each = "MEMORIES that may bear on this prompt", budget.share(_MEMORY_SHARE)
    if list_memories(page, briefing, heading, memories, each=each, within=page.room):
        briefing.text = page.text(fence.CLOSE)
        # This is as much of them as a hook ever shows, so showing them again would add nothing.
        briefing.whole, briefing.clipped = briefing.whole + briefing.clipped, []
    return briefing
