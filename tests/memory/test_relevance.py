"""What search finds and what the gate lets through, by the real daemon."""

from datetime import datetime

import pytest

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript
from zm.search.periods import periods_in
from zm.search.shop_talk import is_everyday

HOLDS = "Seat holds live in Redis with an eight-minute expiry."
ABOUT_HOLDS = "Why do seat holds vanish during checkout?"
PASTED = "".join(f"2025-03-01 12:00:{second:02} INFO worker-3 heartbeat acknowledged\n" for second in range(60))
with_and_without_model = pytest.mark.parametrize("has_model", [True, False])


def capture(machine, has_model=True):
    (machine.with_model() if has_model else machine).zm("capture", "on")


def found(machine, query):
    machine.zm("sync")
    return [turn["text"] for turn in machine.json("search", query)["turns"]]


def briefed(machine, prompt):
    return [memory["content"] for memory in machine.json("brief", "--prompt", prompt)["memories"]]


@with_and_without_model
def test_an_answer_is_found_by_its_question_but_not_by_keyword_alone(machine, has_model):
    capture(machine, has_model)
    question, answer = "Why did we drop Celery?", "It kept forgetting things after each restart."
    ClaudeTranscript(machine).say(question, answer)
    ClaudeTranscript(machine).say("Good morning.", "It kept raining after each lunch.")
    assert found(machine, "reason for dropping Celery") == ([question, answer] if has_model else [question])
    assert found(machine, "giraffe saxophone") == []


def test_context_does_not_cross_sessions(machine):
    capture(machine, has_model=False)
    ClaudeTranscript(machine, session="a").say("Look at the invoices.", "The rounding is wrong.")
    ClaudeTranscript(machine, session="b").say("Plan the invoices.")
    ClaudeTranscript(machine, session="c").say("The rounding is weird.")
    results = found(machine, "invoices rounding")
    assert set(results[:2]) == {"Look at the invoices.", "The rounding is wrong."}


@with_and_without_model
def test_a_quoted_prompt_beats_any_context(machine, has_model):
    capture(machine, has_model)
    prompt = "can you fix the login test?"
    ClaudeTranscript(machine).say(prompt)
    busy = ClaudeTranscript(machine)
    for number in range(5):
        busy.say(f"Again, {prompt} Try {number}.", f"I will fix the login test, whose fixture {number} expired. " * 9)
    assert found(machine, prompt)[0] == prompt


def test_one_busy_session_does_not_fill_the_page(machine):
    capture(machine, has_model=False)
    elsewhere = "Invoice rounding?"
    ClaudeTranscript(machine).say(elsewhere)
    machine.zm("sync")
    busy = ClaudeTranscript(machine)
    for number in range(7):
        busy.say(f"The invoice rounding is off in case {number}.", f"I corrected the rounding in invoice {number}.")
    results = found(machine, "rounding of each invoice")
    assert elsewhere in results[7:10]


def test_a_date_in_the_query_prefers_turns_from_then(machine):
    capture(machine, has_model=False)
    for month, text in ((3, "We released the widget."), (6, "We released the console.")):
        ClaudeTranscript(machine).say(text, at=datetime(2024, month, 15).timestamp())
    machine.zm("backfill")
    assert "widget" in found(machine, "what was released in March 2024")[0]
    assert "console" in found(machine, "released 2024-06-14")[0]


@pytest.mark.parametrize("text", ["it may fail", "march on", "2024-13-01", "31 February 2024", "0000-01", "9999-12"])
def test_what_is_no_date_names_no_period(text):
    assert periods_in(text) == ((), text, ())


@with_and_without_model
def test_a_lone_memory_is_briefed_only_when_it_bears_on_the_prompt(machine, has_model):
    (machine.with_model() if has_model else machine).remember(HOLDS)
    assert briefed(machine, ABOUT_HOLDS) == [HOLDS]
    assert briefed(machine, "Make the live preview refresh when a stylesheet changes") == []
    assert briefed(machine, f"{ABOUT_HOLDS}\n{PASTED}") == [HOLDS]
    assert briefed(machine, f"{PASTED}{ABOUT_HOLDS}") == [HOLDS]
    assert briefed(machine, PASTED) == []


def test_cues_reach_a_prompt_in_other_words(machine):
    fact, prompt = "PgBouncer runs in transaction mode.", "Stop two workers from running this job at once"
    with McpClient(machine.with_model()) as agent:
        machine.zm("sync")
        plain = agent.call("remember", content=fact)["memory_id"]
        assert briefed(machine, prompt) == []
        agent.call("forget", memory_id=plain)
        agent.call("remember", content=fact, cues=["needing a mutex across workers", "preventing concurrent jobs"])
    assert briefed(machine, prompt) == [fact]


def test_everyday_words_are_known_in_any_form():
    assert all(map(is_everyday, ["file", "files", "entries", "parsing", "committed", "quickly"]))
    assert not any(map(is_everyday, ["redis", "webhooks", "s", "ing", "注文"]))


def test_a_handful_on_one_subject_is_no_crowd(machine):
    notes = [
        "Refunds go back to the card that paid.",
        "Refunds of gift vouchers are issued as new vouchers.",
        "Partial refunds keep the booking fee.",
        "Refunds take five working days to reach the buyer.",
        "Refunds are refused once the show has started.",
        "A refund releases the seat for sale again.",
    ]
    with McpClient(machine.with_model()) as agent:
        for content in notes:
            agent.call("remember", content=content)
    machine.zm("sync")
    assert briefed(machine, "How soon do customers get their money back?")[0] == notes[3]


def test_a_shared_name_says_more_than_a_shared_everyday_word(machine):
    fact = "The core is synchronous by default; tokio is confined to the network backends."
    machine.with_model().remember(fact)
    assert briefed(machine, "Rewrite the thumbnail generator with tokio") == [fact]
    assert briefed(machine, "Rewrite the thumbnail generator with a default") == []


def test_the_gate_tightens_in_a_crowd(machine):
    things = ["list", "tuple", "string", "set", "dictionary", "queue", "buffer", "iterator", "array", "heap"]
    verbs = ["copies", "reverses", "prints", "hashes", "slices", "joins", "clears", "pickles", "counts", "splits"]
    notes = [
        f"The helper {verb} a {thing} {how}." for how in ("lazily", "in place") for verb in verbs for thing in things
    ]
    vague = "Does anything lazily flatten a tuple?"
    with McpClient(machine.with_model()) as agent:
        for content in [HOLDS, *notes[:10]]:
            agent.call("remember", content=content)
        machine.zm("sync")
        assert briefed(machine, vague)
        for content in notes[10:]:
            agent.call("remember", content=content)
    assert briefed(machine, vague) == []
    assert briefed(machine, ABOUT_HOLDS) == [HOLDS]
    assert briefed(machine, notes[0])[0] == notes[0]


SUBJECTS = ["invoices", "webhooks", "thumbnails", "passwords", "currencies", "vouchers", "backups", "newsletters"]


@with_and_without_model
def test_a_memory_that_mentions_everything_gives_way_to_the_specific_one(machine, has_model):
    machine = machine.with_model() if has_model else machine
    words = f"{HOLDS} Why vanish during checkout".replace(".", "").split()
    for number in range(30):
        lines = [
            f"Chapter {number} has {word} among the {SUBJECTS[at % 8]}, at some length."
            for at, word in enumerate(words)
        ]
        machine.remember(" ".join(lines))
    everything = " ".join(f"The {each} are handled by a service of their own." for each in SUBJECTS) + f" {HOLDS}"
    machine.remember(HOLDS)
    machine.remember(everything)
    assert machine.recalled(ABOUT_HOLDS)[0] == HOLDS
    assert briefed(machine, HOLDS)[0] == HOLDS


def test_a_long_memory_is_found_and_shown_by_its_last_part(machine):
    filler = " ".join(
        f"The {each} of region {n} are handled by a service of their own." for n in range(6) for each in SUBJECTS
    )
    machine.with_model().remember(f"{filler} {HOLDS} Doctors are paid monthly by bank transfer.")
    assert HOLDS in machine.zm("brief", "--prompt", ABOUT_HOLDS)
    assert machine.recalled("physicians' salaries")
    assert briefed(machine, "Make the live preview refresh when a stylesheet changes") == []


@pytest.mark.parametrize(
    ("memory", "related", "unrelated"),
    [
        ("По пятницам релизов не бывает, и это навсегда", "Бывают ли релизы по пятницам", "Это не стихи, и не по теме"),
        ("請求書の金額は整数で保存してください", "請求書の金額を計算して", "詩を書いてください"),
        ("这个发票的金额是整数", "发票金额怎么保存", "请把这个诗写成是英文的"),
    ],
)
def test_a_prompt_gets_nothing_for_its_script_alone(machine, memory, related, unrelated):
    machine.with_model().remember(memory)
    assert (briefed(machine, related), briefed(machine, unrelated)) == ([memory], [])
