"""Finds captured sessions: by id, by what was said in them, and by when and where they worked."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from zm.base.errors import InvalidInput, NotFound
from zm.base.text import clip, storable
from zm.base.times import local_date
from zm.memory.sketches import covers, is_glob
from zm.search.encoder import Encoder
from zm.search.narrowing import Filters, narrow
from zm.search.ranking import is_match, make_query
from zm.search.snippets import snippet
from zm.store.local.store import Store
from zm.store.matching import Evidence
from zm.store.records import SessionKey, Turn, Work


class Found(NamedTuple):
    work: Work
    turn: Turn | None = None  # The one that matches best.
    snippet: str = ""


def work_named(store: Store, name: str, is_readable: Callable[[str], bool], own_project_id: str | None) -> list[Work]:
    """Returns what the session with this id, or this beginning of one, did in each project that may be read."""
    name = storable(name).strip()
    found = [each for each in store.history.work_by_id(name) if is_readable(each.project_id)] if name else []
    found = [each for each in found if each.session_id == name] or found
    sessions = list({(each.client, each.session_id): each for each in found}.values())
    if not sessions:
        raise NotFound(f"No captured session has the id {clip(name, 60)!r}. `zm sessions` and find_sessions list them.")
    if len({each.session_id for each in sessions}) > 1:
        named = ", ".join(
            f"{store.history.short_id(each.session_id)} ({local_date(each.last_at)})" for each in sessions[:5]
        )
        raise InvalidInput(
            f"{len(sessions)} sessions have an id that begins with {name!r}, such as {named}. Give more of it."
        )
    return sorted(
        (each for each in found if each.client == found[0].client), key=lambda each: each.project_id != own_project_id
    )


def sessions_editing(store: Store, project_ids: Sequence[str], paths: Sequence[str]) -> dict[SessionKey, list[str]]:
    """A path is a file, a folder or a glob, from the top of the checkout. Returns the files of each session."""
    found: dict[SessionKey, dict[str, None]] = {}
    for path in paths:
        piece = (
            "" if path == "." else max(path.replace("?", "*").split("*"), key=len).strip("/") if is_glob(path) else path
        )
        for edit in store.history.edits_naming(project_ids, piece):
            for file in edit.subject.splitlines():
                if covers(path, file) or (path == "." and not os.path.isabs(file)):
                    found.setdefault(SessionKey(edit.client, edit.session_id), {})[file] = None
    return {session: list(files) for session, files in found.items()}


def find_sessions(
    store: Store, encoder: Encoder, text: str, project_ids: Sequence[str], filters: Filters, limit: int
) -> tuple[list[Found], str]:
    """Returns the best first or, with nothing to search for, the latest. It also gives any note about the search."""
    works = [each for each in store.history.work_in(project_ids) if filters.admits(each.client, each.session_id)]
    if not text.strip():
        periods = narrow("", filters, lambda _periods: True).periods
        return _latest(store, works, project_ids, periods, limit), ""
    from zm.search import session_ranking  # It needs numpy, which is slow to load.

    query, by_part = (
        make_query(text, encoder),
        {(each.client, each.session_id, each.project_id): each for each in works},
    )
    with store.conversations.comparing() as index:
        corpus = session_ranking.turns_of(index, lambda part: part.project_id in project_ids)
        admitted = session_ranking.turns_of(index, by_part.__contains__)
        narrowed = narrow(
            query.text, filters, lambda periods: bool((admitted & session_ranking.said_in(index, periods)).any())
        )
        if not narrowed.text:
            return _latest(store, works, project_ids, narrowed.periods, limit), ""
        query = (
            query if narrowed.text == query.text else make_query(" ".join([narrowed.text, *narrowed.dates]), encoder)
        )
        wanted = admitted & session_ranking.within(index, narrowed)
        hits = session_ranking.rank_sessions(index, query, corpus, wanted, limit).hits
    found: dict[tuple[str, str], Found] = {}
    for hit in hits:
        turn = store.history.turn(hit.number)
        if turn and is_match(Evidence(hit.similarity, hit.turn_words, int(hit.turn_words > 0))):
            found.setdefault(hit.part[:2], Found(by_part[hit.part], turn, snippet(turn.text, query.terms)))
    return list(found.values()), narrowed.note


def _latest(
    store: Store,
    works: Sequence[Work],
    project_ids: Sequence[str],
    periods: Sequence[tuple[float, float]] | None,
    limit: int,
) -> list[Found]:
    if periods is not None:
        active = {each for period in periods for each in store.history.sessions_active_in(project_ids, *period)}
        works = [each for each in works if (each.client, each.session_id) in active]
    found: dict[tuple[str, str], Found] = {}
    for work in works:
        found.setdefault((work.client, work.session_id), Found(work))
    return list(found.values())[:limit]
