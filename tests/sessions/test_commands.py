"""`zm sessions`, `show`, `blame`, `how`, `list` and `resume`, and the tools that agents get."""

import json
import time
from datetime import UTC, datetime

import pytest

from support.in_process import InProcess
from support.transcripts import ClaudeTranscript, CodexRollout

DAY = 86400
FEBRUARY = datetime(2026, 2, 3, 23, 30, tzinfo=UTC).timestamp()


@pytest.fixture
def history(shop):
    refunds = ClaudeTranscript(shop, "aaaa1111-0000-4000", branch="refunds")
    refunds.say("Why do refunds fail?", "The ledger rounds twice.", at=FEBRUARY).edit("src/ledger.py", at=FEBRUARY)
    CodexRollout(shop, "aaaa2222-0000-4000").say("Speed up the parser.", "The parser is fast now.")
    ClaudeTranscript(shop, "bbbb", cwd=shop.repository("blog")).say("Do refunds matter to the blog?", "No.")
    shop.zm("backfill")
    return shop


def listed(machine, *arguments, **options):
    return [each["id"][:5] for each in machine.json("sessions", *arguments, **options)["sessions"]]


def test_sessions_are_listed_found_and_filtered(history):
    assert listed(history) == ["aaaa2", "aaaa1"] and listed(history, "-k", 1) == ["aaaa2"]
    (found,) = history.json("sessions", "ledger rounding")["sessions"]
    assert {key: found[key] for key in ("title", "branch", "files", "snippet", "turn", "unfinished")} == {
        "title": "Why do refunds fail?",
        "branch": "refunds",
        "files": ["src/ledger.py"],
        "snippet": "The ledger rounds twice.",
        "turn": 2,
        "unfinished": False,
    }
    assert sorted(listed(history, "refunds", "--all-projects")) == ["aaaa1", "bbbb"]
    for option, value in (
        ("--until", "2026-02"),
        ("--branch", "refunds"),
        ("--client", "claude-code"),
        ("--file", "src"),
        ("--file", "ledger.py"),
    ):
        assert listed(history, option, value) == ["aaaa1"]
        assert [each["turn"] for each in history.json("search", "the parser ledger", option, value)["turns"]] == [2]
    assert listed(history, "--since", "1d") == listed(history, "what did we work on today or yesterday") == ["aaaa2"]
    assert listed(history, "parser refunds in February 2026") == ["aaaa1"]
    assert "left aside" in history.json("sessions", "parser in March 2020")["note"]


def test_dates_are_the_callers_local_ones(history):
    day = "--since", "2026-02-04", "--until", "2026-02-04"
    assert listed(history, *day, env={"TZ": "UTC"}) == []
    for zone in ("Asia/Tokyo", "JST-9"):
        (found,) = history.json("sessions", *day, env={"TZ": zone})["sessions"]
        assert found["started_at"] == "2026-02-04T08:30:00+09:00"
        assert "2026-02-04 08:30" in history.zm("show", "aaaa1", env={"TZ": zone})


def test_bad_input_gets_a_clear_error(history):
    for arguments, hint in (
        ("show aaaa", "aaaa1111"),
        ("show zzzz", "zm sessions"),
        ("show %", "No captured session"),
        ("show aaaa1 --around 9", "turns 1 to 2"),
        ("sessions --since someday", "2026-02-03"),
        ("search ledger --until 2026-02-30", "cannot be read"),
        ("sessions --since today --until 2026-01-01", "Swap"),
        ("sessions --client cluade", "claude"),
        ("resume aaaa1 --in cursor", "--print"),
        ("resume aaaa1", "not on the PATH"),
    ):
        assert hint in history.refusal(*arguments.split())
    assert "--no-verify is not an option" in history.run("search", "--no-verify").stderr
    assert "not an option" not in history.run("search", "--", "--no-verify").stderr


def test_ignored_and_erased_sessions_appear_nowhere(history):
    assert len(listed(history, "refunds", "--all-projects")) == 2
    (history.root / "blog/.zero-memory-ignore").touch()
    history.zm("forget", "--erase", "--session", "aaaa1111-0000-4000")
    assert listed(history, "--all-projects") == ["aaaa2"] and listed(history, "refunds", "--all-projects") == []
    assert history.json("blame", "src")["sessions"] == []
    for name in ("bbbb", "aaaa1"):
        assert "No captured session" in history.refusal("show", name) + history.refusal("resume", name, "--print")


def test_an_agent_reads_a_long_session_in_bounded_parts(shop):
    for number in range(12):
        transcript = ClaudeTranscript(shop, f"s{number:02}")
        for turn in range(15 if number == 0 else 1):
            transcript.say(f"Walrus request {turn}. " + 'A "word".\n' * 150, f"Answer {turn}. {'Words. ' * 200}")
            transcript.edit(f"{'deep/' * 20}{turn}.py")
    shop.zm("backfill")
    shop.zm("daemon", "stop")
    agent = InProcess(shop)

    def call(tool, most, **arguments):
        reply = agent.call(tool, **arguments)
        assert len(json.dumps(reply, ensure_ascii=False, separators=(",", ":"))) <= most
        return reply

    assert call("find_sessions", 5000, query="walrus", k=12)["more"]
    digest = call("read_session", 8000, session="s00")
    assert digest["digest"][0].startswith("- It began with: Walrus request 0.") and "around" in digest["more"]
    assert [each["turn"] for each in call("read_session", 8000, session="s00", around=9)["turns"]] == [*range(7, 14)]
    read = []
    while len(read) < 30:
        read += call("read_session", 8000, session="s00", around=len(read) + 1, full=True)["turns"]
    agent.close()
    assert read == shop.json("show", "s00", "--full")["turns"]


def test_blame_follows_a_rename_and_adds_the_memories(history):
    (history.project / "src").mkdir()
    (history.project / "src/ledger.py").write_text("cents = 100\n")
    history.git("add", ".")
    history.git("commit", "-m", "Add")
    history.git("mv", "src/ledger.py", "src/books.py")
    history.git("commit", "-m", "Rename")
    history.remember("All of it is in cents.", "--path", "src")
    blamed = history.json("blame", "books.py", cwd=history.project / "src")
    assert [each["id"][:5] for each in blamed["sessions"]] == ["aaaa1"] and len(blamed["memories"]) == 1
    assert "No captured session edited sr." in history.zm("blame", "sr")


def test_only_commands_that_really_worked_are_offered(shop):
    (shop.project / "web").mkdir()
    for number in range(4):
        transcript = ClaudeTranscript(shop).say("Work.", "Done.", at=time.time() - 30 * DAY)
        transcript.run("git status && timeout 60 make test 2>&1 | tail" if number else "make test")
        transcript.run("make docs | tail").run("make check || true").run("make bench", "error: slow", 2)
        transcript.run(f"pytest tests/test_{number}.py").run("make old").run("API_TOKEN=hunter2hunter2 make deploy")
        transcript.run("npm run lint", cwd=str(shop.project / "web"))
    transcript.run("make old", "make: *** No rule to make target 'old'.", 2).run("make test", "1 failed", 2)
    shop.zm("backfill")
    usual = {each["command"]: each["sessions"] for each in shop.json("how")["commands"]}
    assert usual == {"make test": 4, "cd web && npm run lint": 4}
    assert len(shop.json("how", "run the tests")["commands"]) == 5
    assert "- In 4 sessions: make test\n" in shop.zm("brief")


def test_memories_are_listed_by_kind_scope_and_source(machine):
    (machine.project / "NOTES.md").write_text("- Deploys go out on Mondays.\n")
    machine.zm("import", "NOTES.md")
    machine.remember("Prices are cents.", "--kind", "decision")
    machine.remember("I like short answers.", "--scope", "personal")

    def contents(*filters):
        return [each["content"] for each in machine.json("list", *filters)["memories"]]

    assert len(contents()) == 3 and contents("--kind", "decision") == ["Prices are cents."]
    assert contents("--scope", "personal") == ["I like short answers."]
    assert contents("--source", "./NOTES.md") == ["Deploys go out on Mondays."]
    assert "And 2 more" in machine.zm("list", "-k", 1)


@pytest.mark.processes
def test_resume_uses_the_clients_own_transcript_while_there_is_one(history):
    folder = history.root / "bin"
    folder.mkdir()
    (folder / "claude").write_text('#!/bin/sh\necho "$@"\n[ -f "$2" ] && cat "$2"\nexit 0\n')
    (folder / "claude").chmod(0o755)
    path = {"PATH": f"{folder}:{history.env['PATH']}"}
    assert history.zm("resume", "aaaa1", env=path) == "--resume aaaa1111-0000-4000\n"

    (history.home / ".claude/projects/project/aaaa1111-0000-4000.jsonl").unlink()
    arguments, _, carried = history.zm("resume", "aaaa1", env=path).partition("\n")
    assert "aaaa1111" in arguments and "refunds" not in arguments and "The ledger rounds twice." in carried
    assert "The parser is fast now." in history.zm("resume", "--in", "claude", env=path)
    assert "codex resume aaaa2222-0000-4000" in history.zm("resume", "--print")

    ClaudeTranscript(history).say(arguments.partition(" -- ")[2]).edit("src/ledger.py")
    assert "made in the session before it: Why do refunds fail?" in history.zm("brief")
