"""What a prompt gets: the few memories that bear on it, or nothing."""

from collections.abc import Collection

from zm.base.text import storable
from zm.briefing.budget import Budget, Page
from zm.briefing.parts import DATA_NOTICE, Briefing, list_memories
from zm.capture.handoff import is_substantive
from zm.memory import fence
from zm.memory.encoder import Encoder
from zm.memory.memories import visible_from
from zm.memory.relevance import assess
from zm.store.protocol import Memories
from zm.store.records import Memory

_MOST = 3
_MEMORY_SHARE = 0.15  # Each.


def relevant_memories(
    stored: Memories, encoder: Encoder, prompt: str, project_id: str, acknowledgements: Collection[str]
) -> list[Memory]:
    """Best first. The prompt is matched in RAM and kept nowhere."""
    text = fence.without_briefings(storable(prompt)).strip()
    if not is_substantive(text, acknowledgements):
        return []
    return [each.memory for each in assess(stored, encoder, text, visible_from(project_id)) if each.passes][:_MOST]


def compose_task_briefing(project_line: str, memories: list[Memory], budget: Budget) -> Briefing:
    page, briefing = Page(budget, reserved=len(fence.CLOSE)), Briefing(project_line)
    page.add(fence.TASK_MARK, project_line, fence.OPEN, DATA_NOTICE)
    heading, each = "MEMORIES that may bear on this prompt", budget.share(_MEMORY_SHARE)
    if list_memories(page, briefing, heading, memories, each=each, within=page.room):
        briefing.text = page.text(fence.CLOSE)
        # This is as much of them as a hook ever shows, so showing them again would add nothing.
        briefing.whole, briefing.clipped = briefing.whole + briefing.clipped, []
    return briefing
