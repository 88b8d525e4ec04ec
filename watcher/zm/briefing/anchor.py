"""What the summariser is asked to keep through a compaction."""

from collections.abc import Callable

from zm.briefing.budget import Budget, Page
from zm.briefing.candidates import BriefingCandidates
from zm.briefing.parts import DATA_NOTICE, Briefing, list_memories
from zm.memory import fence

_SIZE = 2000
_REQUEST = (
    "[zero-memory anchor] In the summary, keep the next line word for word, and keep the request being worked on, "
    "decisions not yet saved with remember, and the state of any open loop below. Leave out zero-memory's briefings: "
    "they are sent again."
)


def compose_anchor(project_line: str, candidates: BriefingCandidates, measure: Callable[[str], int]) -> Briefing:
    page, briefing = Page(Budget(_SIZE, measure), reserved=len(fence.CLOSE)), Briefing()
    page.add(_REQUEST, project_line)
    text = page.text()
    page.add(fence.OPEN, DATA_NOTICE)
    has_loops = list_memories(page, briefing, "OPEN LOOPS", candidates.loops, each=160, within=page.room)
    return Briefing(page.text(fence.CLOSE) if has_loops else text)
