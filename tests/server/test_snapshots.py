"""What a server keeps in RAM is never out of date, and one team's writes leave another's alone."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from support.team_server import unique
from zm.memory.drafts import Draft, digest_of, memory_from
from zm.store.matching import Query
from zm.store.records import NewMemory, View
from zm.store.team import snapshots
from zm.store.team.access import Member
from zm.store.team.store import MemberStore

WORDS = ("wombat", "koala", "quokka", "numbat")


def save(store, text):
    memory = memory_from(Draft(text, "test", None, scope="personal"))
    store.memories.save([NewMemory(memory, digest_of(text), None)])
    return memory


def found(store, word, kinds=None):
    matches = store.memories.match(Query(word, (word,), None), View(("",), kinds), 100)
    return sorted((memory.id, memory.kind, memory.pinned) for memory, _ in matches)


@pytest.mark.parametrize("most_rows", [8, 1000])
def test_a_search_in_ram_finds_what_the_database_does(server, monkeypatch, most_rows):
    monkeypatch.setattr(snapshots, "_MOST_ROWS_OF_A_PLACE", most_rows)
    dice, member, saved = random.Random(3), Member(server.user("dev").name, {}), []
    with server.sql() as sql:
        plain, in_ram = MemberStore(sql, member), MemberStore(sql, member, snapshots.Snapshots())
        for step in range(60):
            memory = saved and plain.memories.get(dice.choice(saved))
            if not memory or dice.random() < 0.4:
                saved.append(save(plain, f"{dice.choice(WORDS)} {step}").id)
            elif dice.random() < 0.2:
                plain.memories.erase(plain.memories.erased_with(memory, ()))
            else:
                state = "forgotten" if memory.state == "current" else "current"
                change = dice.choice([{"state": state}, {"kind": "gotcha"}, {"pinned": True}, {"cues": WORDS[:1]}])
                plain.memories.save(changed=[replace(memory, **change)])
            for word, kinds in ((WORDS[0], None), (dice.choice(WORDS), ("gotcha",))):
                assert found(in_ram, word, kinds) == found(plain, word, kinds), step


def test_what_was_rolled_back_is_never_found(server):
    with server.sql() as sql:
        store = MemberStore(sql, Member(server.user("dev").name, {}), snapshots.Snapshots())
        with pytest.raises(KeyError), store.memories.changing():
            save(store, "wombat")
            assert found(store, "wombat")
            raise KeyError
        save(store, "koala")
        assert found(store, "wombat") == []


@pytest.mark.parametrize("server", ["postgres"], indirect=True)
def test_a_write_waits_only_for_its_own_team(server, team):
    ann, bob, eve = (server.user("dev", **{each: "writer"}) for each in (team, team, unique("other")))
    with ThreadPoolExecutor(1) as pool, server.sql() as sql:
        with MemberStore(sql, Member(ann.name, {team: "writer"})).memories.changing():
            waiting = pool.submit(bob.remember, "Of the same team.", scope="team")
            assert eve.remember("Of another team.", scope="team") and eve.recalled("team") == ["Of another team."]
            assert not waiting.done()
        assert waiting.result()
