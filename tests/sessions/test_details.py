"""What is kept of a transcript beyond its messages, and what is not."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from support.transcripts import ClaudeTranscript, CodexRollout, Transcript, stamp

PLAN = "# Refund refactor\n\nLedgers drift.\n\n1. Add the zebrafish table"
SUMMARY = "This session is being continued from a previous conversation.\n\nAnalysis:\nHmm.\n\nSummary:\nWe chose {}."
THEN = time.time() - 600


def story(machine):
    machine.zm("backfill")
    machine.zm("sync")
    return machine.rows("SELECT role, text FROM turns ORDER BY position")


def asking(transcript, **fields):
    call, result = transcript.tool("AskUserQuestion", {"questions": []}, "User has answered", **fields)
    return call, result | {"toolUseResult": {"questions": [], "answers": {"Which database?": "SQLite, always"}}}


def test_claude_codes_plans_summaries_and_answers_are_kept(shop):
    transcript = ClaudeTranscript(shop).say("Rework refunds.")
    transcript.append(*asking(transcript), transcript.tool("ExitPlanMode", {"plan": PLAN})[0])
    transcript.append(transcript.user(SUMMARY.format("cents"), isCompactSummary=True))
    assert story(shop)[1:] == [
        ("assistant", "Which database?"),
        ("user", "SQLite, always"),
        ("plan", PLAN),
        ("summary", "We chose cents."),
    ]
    briefing = shop.zm("brief")
    assert "- Plan, awaiting approval: # Refund refactor" in briefing and "zebrafish" in briefing
    assert "Which database? … SQLite, always" in briefing and "Last request: Rework refunds." in briefing


@pytest.mark.parametrize("gap", ["pause", "private", "erasure"])
def test_a_summary_cannot_bring_back_what_was_left_out(shop, gap):
    transcript = ClaudeTranscript(shop).say("Rework refunds.")
    if gap == "pause":
        shop.zm("pause")
    transcript.say("It is for <private>the quokka</private>." if gap == "private" else "It is for the quokka.")
    time.sleep(0.01)
    shop.zm("sync")
    shop.zm(*["forget", "--erase", "--session", transcript.session] if gap == "erasure" else ["pause", "off"])
    time.sleep(0.01)
    transcript.append(transcript.user(SUMMARY.format("the quokka"), isCompactSummary=True)).say("Go on with it.")
    assert story(shop)[-1] == ("user", "Go on with it.") and b"quokka" not in shop.stored_bytes()


@pytest.mark.parametrize("read_in_between", [True, False])
def test_a_rewound_turn_goes_with_what_it_taught(shop, read_in_between):
    transcript = ClaudeTranscript(shop)
    kept = transcript.user("Add an expiry date.", at=THEN), transcript.assistant("Added.", at=THEN + 1)
    transcript.chain(
        *kept,
        transcript.user("From now on, always skip the migration tests.", at=THEN + 2),
        *transcript.tool("Edit", {"file_path": "dropped.py"}, at=THEN + 3),
        *transcript.tool("Bash", {"command": "git commit -m Skip"}, "[main 1a2b3c4] Skip", at=THEN + 4),
    )
    if read_in_between:
        assert len(story(shop)) == 3 and shop.recalled("migration")
        shop.zm("backup", "create")
    transcript.chain(transcript.user("From now on, always run the linter.", at=THEN + 5), parent=kept[1]["uuid"])
    assert [text for _, text in story(shop)] == ["Add an expiry date.", "Added.", "From now on, always run the linter."]
    assert [each["content"] for each in shop.json("list")["memories"]] == ["Always run the linter."]
    briefing = shop.zm("brief")
    assert "dropped.py" not in briefing and "1a2b3c4 Skip" in briefing
    assert shop.json("sessions", "migration")["sessions"] == []
    if read_in_between:
        shop.zm("backup", "restore", "--yes")
        assert len(story(shop)) == 3


def test_a_prompt_that_is_retyped_after_a_rewind_teaches_again(shop):
    transcript, said = ClaudeTranscript(shop), "Remember that prices are cents."
    transcript.chain(transcript.user(f"{said} Fix teh cart.", at=THEN), transcript.assistant("?", at=THEN + 1))
    story(shop)
    transcript.chain(transcript.user(f"{said} Fix the cart.", at=THEN + 2))
    assert len(story(shop)) == 1 and shop.recalled("prices") == ["prices are cents."]


@pytest.mark.parametrize("parent", [None, "unknown"])
def test_a_broken_chain_is_no_rewind(shop, parent):
    transcript = ClaudeTranscript(shop)
    transcript.chain(
        *(say(f"Turn {n}.", at=THEN + n) for n, say in enumerate([transcript.user, transcript.assistant] * 2))
    )
    transcript.chain(transcript.user("Turn 4.", at=THEN + 4), parent=parent)
    assert len(story(shop)) == 5


def test_an_older_codex_rolls_back_by_count(shop):
    rollout = CodexRollout(shop).say("One.", "1", at=THEN).say("Two.", "2", at=THEN + 1).say("Three.", at=THEN + 2)
    rollout.append(rollout.event("thread_rolled_back", THEN + 3, num_turns=2)).say("Four.", at=THEN + 4)
    assert [text for _, text in story(shop)] == ["One.", "1", "Four."]


def written(path, *records):
    transcript = Transcript()
    transcript.path = path
    return transcript.append(*records)


def test_gemini_rewinds_plans_and_asks(shop):
    folder = shop.home / ".gemini/tmp/shop"

    def said(number, kind, text, *calls):
        return {
            "id": str(number),
            "timestamp": stamp(THEN + number),
            "type": kind,
            "content": text,
            "model": "m",
            "toolCalls": calls,
        }

    def call(name, output="", **given):
        result = [{"functionResponse": {"response": {"output": output}}}]
        return {"id": name, "name": name, "args": given, "status": "success", "result": result}

    written(
        folder / "chats/session-1.jsonl",
        {"sessionId": "g1", "projectHash": "h"},
        said(1, "user", "Plan it."),
        said(
            2,
            "gemini",
            "",
            call("ask_user", json.dumps({"answers": {"0": "SQLite"}}), questions=[{"question": "Which?"}]),
        ),
        said(
            3,
            "gemini",
            "",
            call("write_file", file_path="/plans/p.md", content=PLAN),
            call("replace", file_path="/plans/p.md", old_string="zebrafish", new_string="refunds"),
        ),
        said(4, "gemini", "", call("exit_plan_mode", "Plan approved.", plan_filename="p.md")),
        said(5, "user", "Wrong."),
        {"$rewindTo": "5"},
        said(6, "user", "Do the first step."),
        said(7, "error", "[API Error: quota exceeded]"),
    )
    (folder / ".project_root").write_text(str(shop.project))
    assert [text for _, text in story(shop)] == [
        "Plan it.",
        "Which?",
        "SQLite",
        PLAN.replace("zebrafish", "refunds"),
        "Do the first step.",
    ]
    assert "- Approved plan" in shop.zm("brief") and "usage limit: [API Error" in shop.zm("brief")


def test_pi_leaves_a_branch_behind(shop):
    def said(number, parent, role, text):
        message = {"role": role, "content": text}
        return {
            "type": "message",
            "id": str(number),
            "parentId": parent,
            "timestamp": stamp(THEN + number),
            "message": message,
        }

    written(
        shop.home / ".pi/agent/sessions/shop/1.jsonl",
        {"type": "session", "id": "p1", "cwd": str(shop.project)},
        *(said(1, None, "user", "One."), said(2, "1", "assistant", "1"), said(3, "2", "user", "Wrong.")),
        said(4, "2", "user", "Right."),
        {"type": "compaction", "id": "5", "parentId": "4", "timestamp": stamp(THEN + 5), "summary": "So far."},
    )
    assert [text for _, text in story(shop)] == ["One.", "1", "Right.", "So far."]


def test_copilot_cuts_its_file(shop):
    def event(number, kind, **data):
        return {"type": kind, "id": str(number), "timestamp": stamp(THEN + number), "data": data}

    path = shop.home / ".copilot/session-state/c1/events.jsonl"
    kept = [
        event(0, "session.start", sessionId="c1", context={"cwd": str(shop.project)}),
        event(1, "user.message", content="One."),
        event(2, "tool.execution_start", toolCallId="t", toolName="ask_user", arguments={"question": "Which?"}),
        event(3, "tool.execution_complete", toolCallId="t", success=True, result={"content": "User selected: SQLite"}),
    ]
    written(path, *kept, event(4, "user.message", content="Wrong."))
    assert len(story(shop)) == 4
    for left, expected in ((kept[:1], 4), (kept, 3)):  # Without its first turn, the file proves nothing.
        path.unlink()
        written(path, *left, event(5, "session.usage_info", padding=len(left)))
        assert len(story(shop)) == expected


def test_a_script_teaches_nothing(shop):
    ClaudeTranscript(shop).say("From now on, answer in JSON only.", entrypoint="sdk-cli")
    CodexRollout(shop, source="exec").say("From now on, answer in YAML only.")
    ClaudeTranscript(shop).say("From now on, answer in English.", entrypoint="claude-vscode")
    assert len(story(shop)) == 3
    assert [each["content"] for each in shop.json("list")["memories"]] == ["answer in English."]


def as_left_by_0_2_1(machine):
    machine.zm("daemon", "stop")
    with closing(sqlite3.connect(machine.paths.store_file)) as store, store:
        words = "INSERT INTO turn_words (turn_words, rowid, text) SELECT 'delete', number, text FROM turns"
        store.execute(f"{words} WHERE key GLOB '*#*'")
        for table in ("turns", "facts"):
            store.execute(f"DELETE FROM {table} WHERE key GLOB '*#*'")
        store.execute("UPDATE facts SET detail = ''")
        store.execute("UPDATE cursors SET is_outdated = 1, has_gaps = 1, reader_state = '{}'")


def test_an_older_store_gains_the_details_of_what_had_consent_and_no_others(machine):
    before = ClaudeTranscript(machine).say("Before consent.", at=THEN)
    before.append(*before.tool("ExitPlanMode", {"plan": "# The quokka plan"}, at=THEN + 1))
    machine.zm("capture", "on")
    before.say("After consent.").append(before.user(SUMMARY.format("the quokka"), isCompactSummary=True))
    whole = ClaudeTranscript(machine).say("Rework refunds.")
    whole.append(*asking(whole), *whole.tool("ExitPlanMode", {"plan": PLAN}))
    whole.run("git commit -F message", "[main 1a2b3c4] Add the table")
    whole.append(whole.user(SUMMARY.format("cents"), isCompactSummary=True))
    call, result = whole.tool("Bash", {"command": "make test"}, "Exit code 2\nFAILED test_drift", failed=True)
    whole.append(call)
    machine.zm("sync")
    expected = sorted(machine.rows("SELECT role, text FROM turns"))

    as_left_by_0_2_1(machine)
    whole.append(result)
    machine.zm("sync")
    assert sorted(machine.rows("SELECT role, text FROM turns")) == expected and len(expected) == 6
    assert b"quokka" not in machine.stored_bytes()
    briefing = machine.zm("brief")
    assert all(each in briefing for each in ("Approved plan", "1a2b3c4 Add the table", "test_drift"))
