"""The gate between a prompt and the earlier sessions that are named unasked. Most prompts get none."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from zm.base import clock
from zm.base.times import DAY
from zm.projects.places import Place, is_default_branch
from zm.search.encoder import Encoder
from zm.search.periods import Period, periods_in
from zm.search.shop_talk import is_everyday
from zm.search.snippets import snippet
from zm.search.terms import search_terms
from zm.sessions.finding import Found
from zm.store.local.store import Store
from zm.store.matching import Query
from zm.store.records import SessionKey

if TYPE_CHECKING:
    from zm.search.session_ranking import Mask, Ranking, SessionHit
    from zm.store.local.session_index import SessionIndex

_MOST = 2
_CHARACTERS_READ = 300  # A request comes before whatever was pasted, and the model reads little more.
_SNIPPET_CHARACTERS = 160
_SAME_BRANCH_WITHIN = 3 * DAY
_LEAST_TERMS = 3

_ASKS = re.compile(
    r"(?i)(?:^|[.,;:?!\n] ?)\s*(?:(?:so|and|but|ok|hey) )?"
    r"(?:why|what|how|which|when|where|who|did|didn't|have we|was|wasn't|weren't)\b"
)
_LOOKS_BACK = re.compile(
    r"(?i)\b(?:we (?:already |once |had |have )?(?:did|had|\w+ed|made|built|found|went|chose|wrote)|last time|earlier"
    r"|(?:did|didn't|have) we|previous(?:ly| session)|the other day|a while (?:back|ago)|do you remember|remind me)\b"
)
_PAST_TENSE = re.compile(r"(?i)\b(?:did|didn't|was|wasn't|were|happened|went)\b")
# A ticket, a pull request, a file name, a symbol or a hash.
_IDENTIFIER = re.compile(
    r"\b[A-Za-z]{2,10}-\d{2,6}\b|(?:#|\bPR |/pull/)\d{2,6}\b|\b[\w-]{3,}\.[a-z]{1,4}\b|\b[a-z0-9]+(?:_[a-z0-9]+)+\b"
    r"|\b[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+){2,}\b|\b[a-z]{3,}[A-Z][a-z]{3,}\b|\b(?=[a-f]*\d)[0-9a-f]{7,40}\b"
)
_MOST_IDENTIFIERS = 4
_RARE_IN_SESSIONS = 3
_IDENTIFIER_THRESHOLD = 0.7
_NEAR_THE_BEST = 0.15

_LEAST_CHARACTERS = 150  # A shorter turn may well be the same request, made another day, and holds no answer.
_EVERYDAY_WORD = 0.6
_FULL_QUERY_WEIGHT = 30
_UNKNOWN_PENALTY = 0.25
_THRESHOLD = 0.85
_THRESHOLD_WHEN_ASKED = 0.68  # Whoever asks about the past would rather have a near miss than nothing.
_ABOVE_OWN = 0.1


class Asker(NamedTuple):
    place: Place
    project_id: str
    session: SessionKey | None
    is_first_prompt: bool
    told_of: Collection[str] = ()  # The ids of the sessions that it has been pointed to.


class _Prompt(NamedTuple):
    query: Query
    identifiers: list[str]
    periods: Sequence[Period]
    threshold: float | None  # For a pointer by topic, if it may have one.


def pointers_for(store: Store, encoder: Encoder, text: str, asker: Asker) -> list[Found]:
    """The prompt is matched in RAM and kept nowhere. A session that is named for its branch alone has no turn."""
    prompt, found = _read(text, asker), list[Found]()
    if (prompt.identifiers or prompt.threshold) and store.conversations.recent_work(asker.project_id, 0, 1):
        found += _by_content(store, encoder, prompt, asker)
    if asker.is_first_prompt and len(prompt.query.terms) >= _LEAST_TERMS and not is_default_branch(asker.place):
        since, branch = clock.now() - _SAME_BRANCH_WITHIN, asker.place.branch
        recent = store.conversations.recent_work(asker.project_id, since, 5, branch)
        found += [Found(each) for each in recent if each.branch and (each.client, each.session_id) != asker.session][:1]
    by_session: dict[str, Found] = {}
    for each in found:
        by_session.setdefault(each.work.session_id, each)
    return [each for session_id, each in by_session.items() if session_id not in asker.told_of][:_MOST]


def _read(text: str, asker: Asker) -> _Prompt:
    periods, request, _ = periods_in(text[:_CHARACTERS_READ])
    terms, asks = search_terms(request), _ASKS.search(request)
    query = Query(request, terms, None, {term: _EVERYDAY_WORD for term in terms if is_everyday(term)})
    threshold = None
    if periods or _LOOKS_BACK.search(request) or (asks and (asker.is_first_prompt or _PAST_TENSE.search(request))):
        threshold = _THRESHOLD_WHEN_ASKED
    elif asks or asker.is_first_prompt:
        threshold = _THRESHOLD
    identifiers = list(dict.fromkeys(_IDENTIFIER.findall(text[:2000])))[:_MOST_IDENTIFIERS] if terms else []
    return _Prompt(query, identifiers, periods, threshold if len(terms) >= _LEAST_TERMS else None)


def _by_content(store: Store, encoder: Encoder, prompt: _Prompt, asker: Asker) -> Iterator[Found]:
    from zm.search.session_ranking import rank_sessions, said_in, turns_of  # It needs numpy, which is slow to load.

    with store.conversations.comparing() as index:
        own = turns_of(index, lambda part: part[:2] == asker.session)
        # Without the session's own prompts, among which this one may be already.
        corpus = turns_of(index, lambda part: part.project_id == asker.project_id) & ~(own & index.is_prompt)
        holders = _holders_of_rare(index, prompt.identifiers, corpus, own)
        if not (holders or prompt.threshold):
            return
        query, hits = replace(prompt.query, vector=encoder.embed_prompt(prompt.query.text)), list["SessionHit"]()
        if prompt.threshold:
            telling = corpus & (index.length >= _LEAST_CHARACTERS)
            # People misremember when, so a period is only tried first.
            for wanted in [telling & said_in(index, prompt.periods), telling] if prompt.periods else [telling]:
                hits = hits or _on_topic(
                    rank_sessions(index, query, corpus, wanted, 3), prompt.threshold, asker.session
                )
        if holders and (best := rank_sessions(index, query, corpus, corpus & ~own, 3).hits):
            least = max(_IDENTIFIER_THRESHOLD, best[0].score - _NEAR_THE_BEST)
            hits += [hit for hit in best if hit.part in holders and hit.score >= least]
    for hit in hits:
        work = store.conversations.work_of(SessionKey(*hit.part[:2]), asker.project_id)
        if work and (turn := store.history.turn(hit.number)):
            yield Found(work, turn, snippet(turn.text, query.terms, _SNIPPET_CHARACTERS))


def _holders_of_rare(
    index: "SessionIndex", identifiers: list[str], corpus: "Mask", own: "Mask"
) -> set[tuple[str, str, str]]:
    holders: set[tuple[str, str, str]] = set()
    for identifier in identifiers:
        found = index.holding(identifier)
        found = found[corpus[found]]
        parts = set(index.part[found].tolist())
        if len(parts) <= _RARE_IN_SESSIONS and not own[found].any():
            holders.update(index.parts[part] for part in parts)
    return holders


def _on_topic(ranking: "Ranking", threshold: float, own: SessionKey | None) -> list["SessionHit"]:
    def score(hit: "SessionHit") -> float:
        """A few common words prove less than many rare ones, and words that the project never uses speak against it."""
        meaning = hit.turn_words / 2 if hit.similarity is None else hit.similarity
        by_words = (hit.score - meaning) * min(ranking.query_weight / _FULL_QUERY_WEIGHT, 1)
        return meaning + by_words - _UNKNOWN_PENALTY * ranking.unknown_share

    least = max(
        [threshold, *(score(hit) + (_ABOVE_OWN if hit.part[:2] == own else -_NEAR_THE_BEST) for hit in ranking.hits)]
    )
    return [hit for hit in ranking.hits if score(hit) >= least]
