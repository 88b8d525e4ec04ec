"""The daemon's side of `zm ui`: the facts on each page, and what its buttons do. They span all projects."""

from collections.abc import Callable

from zm.daemon.calls import Call
from zm.daemon.viewing import actions, memories, overview, sessions
from zm.daemon.viewing.survey import Survey
from zm.tools.results import Json

_PAGES: dict[str, Callable[[Survey, Json], Json]] = {
    "overview": overview.overview,
    "memories": memories.listing,
    "memory": memories.detail,
    "review": memories.review,
    "sessions": sessions.listing,
    "session": sessions.timeline,
}


def view(call: Call) -> Json:
    return _PAGES[call.given["page"]](Survey(call), call.given["query"])


def act(call: Call) -> Json:
    with call.core.repository.writing():
        return actions.act(Survey(call), call.given["form"])
