"""Shows what an agent would be told."""

from contextlib import suppress

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.history.describing import Described
from zm.api.listing import Listed, in_full, listed_tools
from zm.api.operation import Needs, operation
from zm.api.results import Json, memory_json, search_mode
from zm.base.errors import ZmError
from zm.briefing.audience import Audience
from zm.briefing.instructions import IN_THE_WORKSPACE, instructions_for
from zm.briefing.task_briefing import Decision
from zm.clients.table import CLIENTS
from zm.consent.markers import is_rules_only
from zm.memory.memories import visible_from
from zm.memory.staleness import Staleness
from zm.sessions.finding import Found
from zm.store.records import Project, Rule


class Brief(BaseModel):
    prompt: str | None = None  # With one, it is the briefing for that prompt, and otherwise for a new session.
    explain: bool = False


@operation(needs=Needs.TURNS, in_project=False)
def brief(context: Context, request: Brief) -> Json:
    """Under an ignore marker it is empty, as a hook's is."""
    core = context.core
    if marker := core.consent.ignore_marker(context.place):
        return {"text": "", "memories": [], "sessions": [], "ignored_by": marker}
    if core.consent.is_paused(context.caller.variables):
        return {"text": "", "memories": [], "sessions": [], "paused": True}
    audience = Audience(context.place, context.project, context.settings)
    result: Json = {}
    if request.prompt is None:
        briefing = core.briefer.session_briefing(audience)
    else:
        core.encoder.wait()
        briefing, decisions = core.briefer.task_briefing(audience, request.prompt)
        if request.explain:
            result = {
                "candidates": [_explained(each, briefing.shown_ids) for each in decisions],
                **search_mode(core.encoder),
            }
    return {
        "text": briefing.text,
        "memories": [memory_json(each) for each in briefing.whole + briefing.clipped],
        "sessions": [Described(context).session(Found(each)) for each in briefing.sessions],
        **result,
    }


def _explained(decision: Decision, shown_ids: list[str]) -> Json:
    assessment = decision.assessment
    shown = assessment.memory.id in shown_ids
    return memory_json(assessment.memory) | {
        "score": round(assessment.score, 3),
        "threshold": round(assessment.threshold, 3),
        "basis": assessment.basis,
        "shown": shown,
        "reason": decision.held_back_because or ("passes the threshold" if shown else "no room in the briefing"),
    }


def mcp_instructions(context: Context, *, knows_project: bool = True) -> str:
    """Returns what an MCP client is told as it connects. Connecting must leave no record of its folder."""
    client = CLIENTS.get(context.caller.client)
    is_capped = bool(client and client.profile.can.instructions_are_capped)
    if context.runtime is None:
        try:
            project = context.attachment.project
        except ZmError:  # Each call says what is wrong with the header that names it.
            project = None
        return instructions_for(project, _rules_of(context, project), capped=is_capped, is_briefed=False)
    try:
        core, place = context.core, context.place
        if marker := core.consent.ignore_marker(place):
            if is_rules_only(marker):
                return "zero-memory stores nothing in this project. Call only memory_save and memory_forget."
            return "zero-memory is switched off in this project. Do not call its tools."
        if core.consent.is_paused(context.caller.variables):
            return "The user has paused zero-memory. Call its tools only when asked to."
        if not knows_project:
            return instructions_for(None, _rules_of(context, None), capped=is_capped, otherwise=IN_THE_WORKSPACE)
        project = core.projects.find(place) if place.folder != "/" else None
        if project and core.projects.get(project.id):
            core.repository.read(place, project.id)
        rules = _rules_of(context, project)
        rules = Staleness(core.memories, place, project.id, hurried=True).judged_rules(rules) if project else rules
    except ZmError as error:
        return f"zero-memory is unavailable. {error}"
    return instructions_for(project, rules, capped=is_capped)


def tools_for(context: Context) -> list[Listed]:
    """Where zero-memory is switched off, it costs a request nothing."""
    with suppress(ZmError):  # Each call says what is wrong with the store.
        if marker := context.core.consent.ignore_marker(context.place):
            return in_full(["memory_save", "memory_forget"] if is_rules_only(marker) else [])
    return listed_tools(lists_all=context.settings.list_all_tools)


def _rules_of(context: Context, project: Project | None) -> list[Rule]:
    return context.services.store.memories.rules(visible_from(project.id if project else None))
