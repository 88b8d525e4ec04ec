"""The daemon's side of `zm ui`: the facts on each page, and what its buttons do. They span all projects."""

from collections.abc import Callable

from zm.api.calls import Call
from zm.api.pages import actions, memories, overview, sessions
from zm.api.pages.scope import ViewerScope
from zm.api.results import Json

_PAGES: dict[str, Callable[[ViewerScope, Json], Json]] = {
    "overview": overview.overview,
    "memories": memories.listing,
    "memory": memories.detail,
    "review": memories.review,
    "sessions": sessions.listing,
    "session": sessions.timeline,
}


def view(call: Call) -> Json:
    facts_for, survey, query = _PAGES[call.given["page"]], ViewerScope(call), call.given["query"]
    facts = facts_for(survey, query)
    if facts.get("page", 1) > facts.get("pages", 1):  # As when the last page's only item has just gone.
        return facts_for(survey, query | {"page": facts["pages"]})
    return facts


def act(call: Call) -> Json:
    with call.core.repository.writing():
        return actions.act(ViewerScope(call), call.given["form"])
