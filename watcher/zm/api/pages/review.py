"""The page of what awaits a person's decision."""

from zm.api.context import Context
from zm.api.operation import Needs, operation
from zm.api.pages.scope import ProjectQuery, ViewerScope
from zm.api.results import Json
from zm.store.records import Memory

_MOST_SHOWN = 100
_MOST_EXAMINED = 1000  # Each may cost the reading of its files.


@operation(needs=Needs.TURNS, in_project=False)
def review_page(context: Context, request: ProjectQuery) -> Json:
    scope = ViewerScope(context, request.project)
    core, homes = scope.core, scope.chosen_homes

    def rows(memories: list[Memory]) -> list[Json]:
        shown = memories[:_MOST_SHOWN]
        return [
            row
            | {
                "rival": scope.other(each.dispute_with) if scope.rival_of(each) else None,
                "heir": scope.other(each.superseded_by),
            }
            for each, row in zip(shown, scope.described(shown, whole=True), strict=True)
        ]

    about_files = core.store.memories.marked("with-paths", scope.chosen, _MOST_EXAMINED)
    proposed = {
        memory.id: (memory, sessions)
        for project_id in homes
        for memory, sessions in core.rules.proposed(project_id, core.store.journal)
    }
    waiting = {
        "candidates": core.store.memories.marked("candidate", homes, _MOST_EXAMINED),
        "disputed": core.store.memories.marked("disputed", homes, _MOST_EXAMINED),
        "stale": [each for each in map(scope.judged, about_files) if each.stale and not each.dispute_id],
        "abandoned": core.review.abandoned(*scope.chosen),
        "dormant": core.review.dormant(homes),
        "reversed": [each.memory for each in core.review.reversals() if each.memory.project_id in homes],
        "proposed": [each for each, _ in proposed.values()],
    }
    listed = {name: rows(memories) for name, memories in waiting.items()}
    for row, memory in zip(listed["candidates"], waiting["candidates"], strict=False):
        row["said"] = scope.evidence_for(memory)[:1]
    for row in listed["proposed"]:
        row["sessions"] = proposed[row["id"]][1]
    return {
        "waiting": listed,
        "totals": {name: len(memories) for name, memories in waiting.items()},
        "examined_only": _MOST_EXAMINED if len(about_files) == _MOST_EXAMINED else None,
    }
