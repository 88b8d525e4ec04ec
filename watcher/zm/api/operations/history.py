"""Finds and reads captured sessions."""

import os
from itertools import accumulate

import orjson
from pydantic import BaseModel, Field

from zm.api.context import Context
from zm.api.history.describing import Described
from zm.api.history.filters import HistoryFilters, filters_of, projects_for, session_named
from zm.api.operation import Effect, Needs, operation, tool
from zm.api.requests import Count, Text
from zm.api.results import DATA_NOTICE, Json, fitted, memory_json, search_mode
from zm.base import clock
from zm.base.errors import InvalidInput, NotFound
from zm.base.text import clip, one_line
from zm.base.times import to_local_iso
from zm.briefing import parts
from zm.briefing.budget import Budget
from zm.briefing.handoff import handoff_lines, story_lines
from zm.clients.table import CLIENTS, clients_named, title_of
from zm.memory import fence
from zm.memory.sketches import covers
from zm.memory.staleness import Staleness
from zm.projects.checkout_paths import paths_in_project
from zm.projects.git import former_names
from zm.search.terms import search_terms
from zm.sessions import finding
from zm.sessions.commands import job_of, usual
from zm.sessions.finding import Found
from zm.store.records import SessionKey, Turn, Work

_FILES_FOR_AN_AGENT = 4
_TURNS_BEFORE, _TURNS_AFTER = 2, 4
_MOST_IN_A_DIGEST = 24
_CARRIED_CHARACTERS = 12_000
_LAST_TURNS_CARRIED = 8


class FindSessions(HistoryFilters):
    query: str = Field("", description="Without one, the latest are listed.")
    k: Count = 8
    max_chars: int = Field(5000, ge=1000, le=400_000)


@tool(Effect.READS, needs=Needs.MODEL | Needs.TURNS, only_local=True)
def find_sessions(context: Context, request: FindSessions) -> Json:
    """Find earlier sessions of any coding agent, by subject, time or file. read_session then reads one."""
    core, project_ids = context.core, projects_for(context, request)
    filters = filters_of(context, request, project_ids)
    found, note = finding.find_sessions(core.store, core.encoder, request.query, project_ids, filters, request.k + 1)
    rows = list(map(Described(context).session, found[: request.k]))
    reply = {"sessions": rows, "more": len(found) > len(rows), **({"note": note} if note else {})}
    if context.caller.is_person:
        return reply | {"capture": core.consent.verdict(context.place).capture, **search_mode(core.encoder)}
    reply["notice"] = DATA_NOTICE
    for row in rows:
        row["files"] = [clip(each, 120) for each in row["files"][:_FILES_FOR_AN_AGENT]]
        del row["client_title"], row["short_id"]
    while len(rows) > 1 and len(orjson.dumps(reply)) > request.max_chars:
        rows.pop()
        reply["more"] = True
    return reply


class ReadSession(BaseModel):
    session: Text = Field(description="Its id, or the start of it.")
    around: int | None = Field(None, description="A turn's number. Without one, a digest is returned.")
    full: bool = Field(False, description="Read on from that turn, or from the first.")
    max_chars: int = Field(8000, ge=1000, le=400_000)


@tool(Effect.READS, needs=Needs.TURNS, only_local=True)
def read_session(context: Context, request: ReadSession) -> Json:
    """Read an earlier session: a digest of what was asked and done, or the turns around one of them."""
    works = session_named(context, request.session)
    described, turns = Described(context), _numbered_turns(context, works)
    last = max(turns, default=0)
    if request.around is not None and not 1 <= request.around <= last:
        raise InvalidInput(f"This session has the turns 1 to {last}, and no turn {request.around}.")
    reply: Json = {"session": described.session(Found(works[0])) | {"turns": len(turns)}}
    room = request.max_chars if context.caller.is_person else request.max_chars - 300
    if not context.caller.is_person:
        reply["session"]["files"] = [clip(each, 120) for each in reply["session"]["files"][:_FILES_FOR_AN_AGENT]]
        reply["notice"] = DATA_NOTICE
        room -= len(orjson.dumps(reply))
    if request.full:
        chosen = [number for number in turns if number >= (request.around or 1)]
    elif request.around:
        chosen = [number for number in turns if -_TURNS_BEFORE <= number - request.around <= _TURNS_AFTER]
    else:
        reply["digest"] = story_lines(described.story(works[0]), Budget(room // 2, len))
        room, chosen = room - len(orjson.dumps(reply["digest"])), _outline_of(turns, room // 2)
    rows = [_turn_json(number, turns[number]) for number in chosen]
    if not (context.caller.is_person and request.full):
        rows = _within(rows, room, in_order=request.full, is_digest="digest" in reply)
    following = rows[-1]["turn"] + 1 if rows and rows[-1]["turn"] < last else None
    if "digest" in reply:
        reply["more"] = "Pass around=TURN for the turns around one, or full=true to read from the start."
    elif following:
        reply["more"] = f"Pass around={following} and full=true to read on."
    return reply | {"turns": rows}


def _numbered_turns(context: Context, works: list[Work]) -> dict[int, Turn]:
    """A turn keeps its number even where those before it belong to a project that may not be read."""
    readable = {each.project_id for each in works}
    turns = context.core.store.activity.turns_of(SessionKey(works[0].client, works[0].session_id))
    return {number: turn for number, turn in enumerate(turns, 1) if turn.project_id in readable}


def _outline_of(turns: dict[int, Turn], room: int) -> list[int]:
    """Returns the person's turns and the like, evenly thinned out, and the last turn."""
    numbers = [number for number, turn in turns.items() if turn.role != "assistant" or number == max(turns)]
    most = max(min(_MOST_IN_A_DIGEST, room // 320), 2)
    return (
        numbers
        if len(numbers) <= most
        else [numbers[index * (len(numbers) - 1) // (most - 1)] for index in range(most)]
    )


def _turn_json(number: int, turn: Turn) -> Json:
    return {"turn": number, "role": turn.role, "timestamp": to_local_iso(turn.at), "text": turn.text}


def _within(rows: list[Json], room: int, *, in_order: bool, is_digest: bool) -> list[Json]:
    """Reading on gives whole turns, as many as fit. Otherwise the longest are cut."""
    if is_digest:
        rows = [row | {"text": clip(one_line(row["text"][:600]), 200)} for row in rows]
    if in_order:
        sizes = accumulate(len(orjson.dumps(row)) for row in rows)
        rows = [row for row, size in zip(rows, sizes, strict=True) if size <= room] or rows[:1]
    characters = room
    while len(orjson.dumps(cut := fitted(rows, "text", characters))) > room and characters > 0:
        characters = characters * 9 // 10 - 1
    return cut


class Blame(BaseModel):
    path: Text
    k: Count = 10


@operation(needs=Needs.TURNS)
def blame(context: Context, request: Blame) -> Json:
    core, place, project = context.core, context.place, context.project
    (path,) = paths_in_project([request.path], context.caller.folder, place)
    names = [path, *former_names(place.root, path)]
    edited = {
        (*session, project.id): files
        for session, files in finding.sessions_editing(core.store, [project.id], names).items()
    }
    for other, prefix in core.briefer.history.neighbours.above(place):
        for session, files in finding.sessions_editing(
            core.store, [other.id], [os.path.normpath(prefix + each) for each in names]
        ).items():
            edited[*session, other.id] = [each.removeprefix(prefix) for each in files]
    works = core.store.history.work_in(list({each[2] for each in edited}))
    works = [each for each in works if (each.client, each.session_id, each.project_id) in edited]
    described = Described(context)
    memories = Staleness(core.memories, place, project.id).judged(core.briefer.candidate_cache.with_paths(project.id))
    return {
        "path": path,
        "sessions": [
            described.session(Found(each)) | {"matched_files": edited[each.client, each.session_id, each.project_id]}
            for each in works[: request.k]
        ],
        "more": len(works) > request.k,
        "memories": [
            memory_json(each)
            for each in memories
            if path == "." or any(covers(named, path) or covers(path, named) for named in each.paths)
        ],
    }


class How(BaseModel):
    words: str = ""
    k: Count = 12


@operation(needs=Needs.TURNS)
def how(context: Context, request: How) -> Json:
    commands = context.core.briefer.history.commands(context.project)
    habits = usual(commands)
    if terms := [term.removesuffix("ing").removesuffix("s") or term for term in search_terms(request.words)]:
        terms = [term for term in terms if term != "run"] or terms
        matches = {
            each.command: sum(term in f"{each.command} {job_of(each.head) or ''}".lower() for term in terms)
            for each in commands
        }
        commands = sorted((each for each in commands if matches[each.command]), key=lambda each: -matches[each.command])
    elif habits:
        commands = habits
    rows = [
        {"command": each.command, "sessions": len(each.sessions), "last_at": to_local_iso(each.last_at)}
        for each in commands
    ]
    return {"commands": rows[: request.k], "more": len(rows) > request.k}


class Resume(BaseModel):
    session: Text | None = None
    client: Text | None = None


@operation(needs=Needs.TURNS)
def resume(context: Context, request: Resume) -> Json:
    """Says how to carry a session on: by its client's own means if they still work, and otherwise with its story."""
    core, place = context.core, context.place
    handoffs = core.briefer.history.handoffs(context.settings.ack_words)
    if request.session:
        handoff = handoffs.of(session_named(context, request.session)[0], place)
    elif (latest := handoffs.latest(context.project, place, 0, None)) is None:
        raise NotFound("No session has been captured in this project. `zm capture on` and `zm backfill` bring them in.")
    else:
        handoff = latest
    work = handoff.story.work
    client = clients_named([request.client])[0] if request.client else CLIENTS.get(work.client)
    is_own = client is not None and client.name == work.client and client.opening is not None
    if client and client.opening and is_own and not client.transcripts.is_mirror:
        named = core.store.history.transcripts_named(work.client, work.session_id[: client.opening.id_in_path])
        is_own = any(map(os.path.isfile, named))
    budget = Budget(_CARRIED_CHARACTERS, len)
    lines = handoff_lines(
        handoff._replace(later=None),
        own=False,
        now=clock.now(),
        title_of=title_of,
        budget=budget,
        size=budget.share(0.7),
    )
    turns = list(_numbered_turns(context, [work]).values())[-_LAST_TURNS_CARRIED:]
    ending = [
        f"- {each.role}: {budget.clip_middle(fence.as_data(each.text), budget.share(0.3) // len(turns))}"
        for each in turns
    ]
    return {
        "session_id": work.session_id,
        "short_id": handoff.short_id,
        "client": client and client.name,
        "is_own": is_own,
        "folder": handoff.place and handoff.place.root,
        "text": "\n".join([fence.OPEN, parts.DATA_NOTICE, *lines, "ITS LAST TURNS", *ending, fence.CLOSE]),
    }
