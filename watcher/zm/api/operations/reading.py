"""Finds memories and captured turns."""

from collections.abc import Iterable

from pydantic import Field

from zm.api.context import Context
from zm.api.history.filters import HistoryFilters, filters_of, projects_for
from zm.api.operation import Effect, Needs, tool
from zm.api.requests import Count, Kind, Reading, Text
from zm.api.results import DATA_NOTICE, Json, fitted, hit_json, memory_json, rule_json, search_mode, turn_json
from zm.api.scopes import view_for
from zm.api.services import Attachment
from zm.base import clock
from zm.base.ids import new_id
from zm.base.text import clip, one_line, storable
from zm.briefing.audience import Audience
from zm.memory.memories import Hit
from zm.memory.staleness import Staleness
from zm.search.passages import from_passage
from zm.search.snippets import snippet
from zm.search.terms import search_terms
from zm.sessions.receipt import BY_TOOL
from zm.store.checkout_view import is_in_sight
from zm.store.records import Delivery, Link, Memory, Session, SessionKey, View, unlanded_branch

_TOKENS_PER_MEMORY = 200
_STALE_PENALTY = 0.7
_MOST_LINKED = 12


class Recall(Reading):
    query: Text
    k: Count = 12
    kinds: list[Kind] | None = None
    scopes: list[Text] | None = Field(
        None, description='Default: project, team, personal and core. ["*"]: all projects.'
    )


@tool(Effect.READS, needs=Needs.MODEL)
def recall(context: Context, request: Recall) -> Json:
    """Search saved memories. Use it before deciding something, exploring unfamiliar code, or retrying an error."""
    # An agent that was started outside any project has no other way to find their memories.
    searches_all = context.attachment.project is None and not context.caller.is_person
    view = view_for(context, request.scopes or (["*"] if searches_all else None), request.kinds)
    hits = _find_memories(context, request.query, view, request.k)
    related = [
        {
            "id": other.id,
            "of": of,
            "relation": link.type,
            "kind": other.kind,
            "preview": clip(one_line(other.content), 160),
        }
        for of, link, other in _linked(context, [hit.memory for hit in hits], view)
    ]
    _note_shown(context, [hit.memory.id for hit in hits])
    memories = _fitted_for(context, _hits_json(context, hits, request.max_chars), "content", request.max_chars)
    return {"memories": memories, "related": related, **_reading_json(context)}


def _hits_json(context: Context, hits: list[Hit], characters: int) -> list[Json]:
    """A memory that will be cut short for an agent goes on from the passage that was found."""
    rows = [hit_json(hit) for hit in hits]
    for row, hit, cut in zip(rows, hits, fitted(rows, "content", characters), strict=True):
        if cut.get("truncated") and not context.caller.is_person:
            row |= {
                "content": from_passage(row["content"], hit.evidence.passage, len(cut["content"])),
                "truncated": True,
            }
    return rows


def _find_memories(context: Context, query: str, view: View, limit: int) -> list[Hit]:
    hits = context.services.memories.recall(query, view, limit + 10)
    hits = [
        hit._replace(memory=memory, score=hit.score * (_STALE_PENALTY if memory.stale else 1))
        for hit, memory in zip(hits, _judged(context, [hit.memory for hit in hits]), strict=True)
    ]
    return sorted(hits, key=lambda hit: hit.score, reverse=True)[:limit]


class BuildContext(Reading):
    topic: Text = Field(description="The task at hand.")
    max_tokens: int = Field(2400, gt=0)
    scopes: list[Text] | None = None
    conversation_id: Text | None = None


@tool(Effect.READS, needs=Needs.MODEL | Needs.TURNS)
def build_context(context: Context, request: BuildContext) -> Json:
    """All that is known about a task: standing rules, where the last session stopped, open loops and memories. Call it
    first if this conversation has no zero-memory briefing.
    """
    attachment = context.attachment
    if request.conversation_id and attachment.session is None:
        attachment = context.attachment = _with_thread(context, request.conversation_id)
    rows = min(max(request.max_tokens // _TOKENS_PER_MEMORY, 3), 24)
    candidates, view = context.services.candidate_cache.of(attachment.project_id), view_for(context, request.scopes)
    branch = attachment.place.branch if attachment.place else None
    loops = _judged(context, [each for each in candidates.loops if unlanded_branch(each) in (None, branch)][:rows])
    listed = {rule.memory_id for rule in candidates.rules} | {loop.id for loop in loops}
    hits = [hit for hit in _find_memories(context, request.topic, view, rows) if hit.memory.id not in listed]
    listed |= {hit.memory.id for hit in hits}
    linked = {
        other.id: other
        for _, _, other in _linked(context, [hit.memory for hit in hits], view)
        if other.id not in listed
    }
    listed |= linked.keys()
    recent = [
        each for each in candidates.memories if each.id not in listed and (not view.scopes or each.scope in view.scopes)
    ]
    recent = [each for each in candidates.pinned if each.id not in listed] + recent[: max(rows - len(hits), 3)]
    _note_shown(context, [*listed, *(memory.id for memory in recent)])
    characters = min(request.max_chars, request.max_tokens * 4)

    def rows_of(memories: Iterable[Memory]) -> list[Json]:
        return fitted([memory_json(each) for each in _judged(context, memories)], "content", characters // 5)

    rules = candidates.rules
    if attachment.place and attachment.project_id:
        rules = Staleness(context.services.memories, attachment.place, attachment.project_id).judged_rules(rules)
    return {
        "rules": [rule_json(rule) for rule in rules],
        "handoff": _handoff(context),
        "memories": fitted(_hits_json(context, hits, characters // 2), "content", characters // 2),
        "linked_memories": rows_of(linked.values()),
        "recent": rows_of(recent),
        "open_loops": rows_of(loops),
        "open_loops_total": candidates.loop_count,
        **_graph(context, request.topic),
        **_reading_json(context),
    }


class SearchHistory(HistoryFilters, Reading):
    query: Text
    k: Count = 10


@tool(Effect.READS, needs=Needs.MODEL | Needs.TURNS)
def search_history(context: Context, request: SearchHistory) -> Json:
    """Search what was said in earlier sessions, in any coding agent. Only projects with capture on have any."""
    from zm.search.turn_ranking import search_turns  # It needs numpy, which is slow to load.

    project_ids, terms = projects_for(context, request), search_terms(request.query[:4000])
    filters = filters_of(context, request, project_ids)
    with context.services.store.conversations.searching(project_ids) as index:
        found, note = search_turns(index, context.services.encoder, request.query, request.k, filters)
    _note_shown(context, [])
    rows = _fitted_for(context, [turn_json(turn, score) for turn, score in found], "text", request.max_chars)
    for row, (turn, _) in zip(rows, found, strict=True):
        if context.caller.is_person or row.get("truncated"):
            row["snippet"] = snippet(turn.text, terms)
        if context.local_core:
            row["turn"] = context.core.store.history.place_of(turn)
        if context.caller.is_person:
            row["short_id"] = context.core.store.history.short_id(turn.session_id)
    capture = {"capture": context.core.consent.verdict(context.place).capture} if context.caller.is_person else {}
    return {"turns": rows, **({"note": note} if note else {}), **capture, **_reading_json(context)}


def _fitted_for(context: Context, rows: list[Json], key: str, characters: int) -> list[Json]:
    return rows if context.caller.is_person else fitted(rows, key, characters)


def _judged(context: Context, memories: Iterable[Memory]) -> list[Memory]:
    attachment = context.attachment
    if attachment.place is None or attachment.project_id is None:
        return list(memories)
    return Staleness(context.services.memories, attachment.place, attachment.project_id).judged(memories)


def _linked(context: Context, memories: list[Memory], view: View) -> list[tuple[str, Link, Memory]]:
    """Returns for each link the id of one of these memories, the link, and the current memory at its other end."""
    ids, found = [memory.id for memory in memories], []
    for link in context.services.store.journal.links_of(ids):
        of, other_id = (link.source, link.target) if link.source in ids else (link.target, link.source)
        other = context.services.store.memories.get(other_id)
        if other is None or other.state != "current":
            continue
        if view.project_ids is None or (other.project_id in view.project_ids and is_in_sight(other)):
            found.append((of, link, other))
    return found[:_MOST_LINKED]


def _graph(context: Context, topic: str) -> Json:
    attachment = context.attachment
    links = context.services.store.journal.entity_links(attachment.project_id) if attachment.project_id else []
    links = [link for link in links if link.source.lower() in topic.lower() or link.target.lower() in topic.lower()]
    names = dict.fromkeys(name for link in links[:_MOST_LINKED] for name in (link.source, link.target))
    return {
        "entities": [{"id": name, "name": name, "type": "concept"} for name in names],
        "edges": [{"src": link.source, "dst": link.target, "type": link.type} for link in links[:_MOST_LINKED]],
    }


def _handoff(context: Context) -> str | None:
    attachment = context.attachment
    if context.local_core is None or attachment.place is None or attachment.project is None:
        return None
    audience = Audience(attachment.place, attachment.project, context.caller.settings, session=attachment.session)
    return "\n".join(context.local_core.briefer.history.handoff(audience)[0]) or None


def _note_shown(context: Context, memory_ids: list[str]) -> None:
    attachment = context.attachment
    # Not as whole: it may be a subagent that asked, whose context is not the session's.
    if attachment.session:
        context.services.store.sessions.record(
            attachment.session, Delivery(BY_TOOL, clock.now(), 0, (), tuple(memory_ids))
        )


def _with_thread(context: Context, conversation_id: str) -> Attachment:
    """Gives a client without hooks a thread token."""
    attachment = context.attachment
    if attachment.project is None:
        return attachment
    key, now = SessionKey(context.caller.client, storable(conversation_id)[:200]), clock.now()
    session = context.services.store.sessions.get(key)
    if session is None:
        session = Session(*key, attachment.project.id, attachment.checkout or "", new_id("thr"), now, now)
        context.services.store.sessions.save(session)
    return Attachment(attachment.place, attachment.project, session, session.session_id)


def _reading_json(context: Context) -> Json:
    attachment = context.attachment
    if context.caller.is_person:
        return search_mode(context.services.encoder)
    return {
        "notice": DATA_NOTICE,
        **search_mode(context.services.encoder),
        "project_scope": attachment.project_id,
        "session": attachment.as_json(),
    }
