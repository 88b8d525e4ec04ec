"""Turns are ranked alike on a machine and on the server."""

import random
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest

from support.replica import sync
from zm.api.runtime import Runtime
from zm.search.terms import search_terms
from zm.search.turn_ranking import rank_turns
from zm.store.matching import Query
from zm.store.records import Batch, Project, Turn
from zm.store.team import turn_index
from zm.store.team.access import Member
from zm.store.team.databases.opening import open_database
from zm.store.team.store import MemberStore
from zm.store.team.turns import Uploaded

WORDS = ["invoice", "refund", "queue", "deploy", "canary", "cache", "token", "schema", "walrus", "quokka", "=>"]
PROJECTS = [Project(f"proj.000000000{number}.shop", "shop", None) for number in range(2)]


def unit_vector(seed):
    vector = np.random.default_rng(list(seed.encode())).normal(size=384).astype(np.float32) + np.float32(0.6)
    return vector / np.linalg.norm(vector)


def random_turns(chance):
    turns = [
        Turn(
            f"{session} {position}",
            "claude",
            f"session {session}",
            PROJECTS[session % 4 == 0].id,
            position,
            datetime(2024, 1 + session, 15).timestamp() + position,
            "user",
            " ".join(chance.choices(WORDS, k=chance.randint(1, 9))) + f" no{session}x{position}" + chance.choice(".?"),
        )
        for session in range(8)
        for position in range(chance.randint(1, 12))
    ]
    return chance.sample(turns, len(turns))  # A turn's neighbours do not depend on when it was stored.


@pytest.fixture
def stores(empty_database, machine):
    """A machine's store and a member's, which hold the same turns. Another member has some too."""
    turns = random_turns(random.Random(7))
    database = open_database(empty_database, machine.paths.server_file)
    with closing(Runtime(machine.paths)) as runtime, closing(database), database.connect() as sql:
        local = runtime.core().store.conversations
        local.append(Batch(None, turns))
        local.set_vectors([(number, unit_vector(text)) for number, (text,) in local.without_vector(1000)])
        for name, own_turns in (("stranger", random_turns(random.Random(8))), ("dev", turns)):
            store = MemberStore(sql, Member(name, {}))
            for project in PROJECTS:
                store.projects.introduce(project)
            store.conversations.add([Uploaded(turn, None, False) for turn in own_turns])
        texts = {turn.key: turn.text for turn in turns}
        for number, key in sql.rows("SELECT number, key FROM turns"):
            sql.set_vector("turn_index", number, unit_vector(texts.get(key, key)))
        yield local, store.conversations


def scores_in(store, query, limit=1000):
    with store.searching([PROJECTS[0].id]) as index:
        timeline = index.timeline()
        return {turn.key: score for turn, score in rank_turns(index, query, limit, timeline, timeline.numbers > 0)}


def test_both_stores_give_the_same_turns_the_same_scores(stores):
    local, team = stores
    for text in ("walrus", "refund queue", "deploy canary in March 2024", "token 2024-06-15", "=>"):
        by_words = Query(text, search_terms(text), None)
        assert scores_in(team, by_words) == pytest.approx(scores_in(local, by_words)) != {}
        # PostgreSQL rounds vectors differently, which can swap near ties further down.
        by_meaning = Query(text, search_terms(text), unit_vector(text))
        best = [sorted(scores_in(store, by_meaning, 5).values()) for store in stores]
        assert best[0] == pytest.approx(best[1], abs=0.005)


def test_a_member_with_too_many_turns_to_compare_still_finds_one_by_meaning(stores, monkeypatch):
    monkeypatch.setattr(turn_index, "ALL_COMPARED_UP_TO", 10)
    wanted = next(turn for turn in random_turns(random.Random(7)) if turn.project_id == PROJECTS[0].id)
    assert list(scores_in(stores[1], Query("giraffe", ("giraffe",), unit_vector(wanted.text)), 1)) == [wanted.key]


def test_a_client_of_the_server_finds_an_answer_by_its_question_and_a_turn_by_its_date(server, new_replica):
    replica = new_replica(server.user("dev"))
    replica.machine.configure(serverUrl=f"{server.url}/mcp", backups=False, uploadTurns=True)
    exchange = ["Why did we drop Celery?", "It kept forgetting things after each restart."]
    sessions = {1: exchange, 3: ["We released the widget."], 6: ["We released the console."]}
    for month, texts in sessions.items():
        at, project_id = datetime(2024, month, 15).timestamp(), replica.project_id()
        turns = [Turn(text, "claude", f"s{month}", project_id, n, at, "user", text) for n, text in enumerate(texts)]
        replica.core.store.conversations.append(Batch(None, turns))
    sync(replica)
    server.await_vectors()

    def found(query, **filters):
        return [turn["text"] for turn in replica.person.call("search_history", query=query, **filters)["turns"]]

    assert found("reason for dropping Celery") == exchange
    assert "widget" in found("what was released in March 2024")[0]
    assert "console" in found("released 2024-06-14")[0]
    assert found("released", since="2024-04", client="claude") == ["We released the console."]
    assert found("released", client="codex") == []
    assert "branch" in replica.person.error("search_history", query="released", branch="main")["message"]
