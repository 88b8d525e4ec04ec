"""Consent, budget and failures, with a server as the provider."""

import json
import stat
import threading

import pytest

from support.lender import answer, lending, lesson
from support.machine import eventually
from support.transcripts import ClaudeTranscript

LINT = "Run the linter before each commit."
LEARNS = answer(lesson(LINT, "run the linter"))


def long_sessions(pupil):
    """Returns the number of requests that they make."""
    pupil.machine.configure(learnRequestChars=2000)
    for number in range(3):
        pupil.hears(f"Part {number}: run the linter. " + "More words. " * 60, f"And {number} more. " * 60)
    return pupil.machine.json("learn", "run", "--dry-run")["requests"]


def test_nothing_is_sent_before_consent_or_after_its_withdrawal(pupil):
    machine = pupil.machine
    pupil.hears("please run the linter")
    assert "zm learn on" in machine.refusal("learn", "run")
    assert {"on": False, "provider": None, "pending": 1}.items() <= machine.json("learn", "status").items()
    with lending(LEARNS) as lender:
        said = machine.zm("learn", "on", "--with", lender.url)
        assert "1 session of 1 project" in said and f"characters, for {lender.url}/v1" in said
        planned = machine.json("learn", "run", "--dry-run")["characters"]
        assert lender.requests == []
        assert LINT in machine.zm("learn", "run")
        assert {"on": True, "pending": 0, "sent_today": planned}.items() <= machine.json("learn", "status").items()
        assert lender.requests[0]["model"] == "small" and "tools" not in lender.requests[0]
        machine.zm("learn", "off")
        pupil.hears("another request about refunds")
        assert "off" in machine.refusal("learn", "run") and len(lender.requests) == 1


def test_it_learns_in_the_background_once_a_session_has_ended(pupil):
    machine = pupil.machine.install("claude")
    with lending(LEARNS) as lender:
        machine.zm("learn", "on", "--with", lender.url)
        ClaudeTranscript(machine).say("This one about wombats is still open.")
        transcript = ClaudeTranscript(machine).say("please run the linter")
        machine.hook("claude", "SessionEnd", transcript.session, transcript_path=str(transcript.path))
        eventually(lambda: pupil.memories == [LINT])
    assert "wombats" not in lender.texts[0]


def test_it_resumes_after_a_limit_and_sends_nothing_twice(pupil):
    machine, total = pupil.machine, long_sessions(pupil)
    with lending(LEARNS, 429) as lender:
        machine.zm("learn", "on", "--with", lender.url)
        done = machine.run("learn", "run", "--json")
        assert (done.returncode, json.loads(done.stdout)["learned"]) == (1, 1) and "429" in done.stderr
        assert "429" in machine.zm("status")
        assert machine.json("learn", "run")["answered"] == total - 1
    assert sum("Part 0" in text for text in lender.texts) == 1 and machine.json("status")["problems"] == []


def test_it_keeps_to_the_daily_budget(pupil):
    machine = pupil.machine
    long_sessions(pupil)
    machine.zm("config", "set", "learnDailyChars", 6000)
    with lending() as lender:
        machine.zm("learn", "on", "--with", lender.url)
        for _ in range(2):
            assert "budget" in machine.json("learn", "run")["stopped"]
        assert len(lender.requests) == 1
        state = machine.paths.state / "learning.json"
        state.write_text(json.dumps(json.loads(state.read_text()) | {"day": "2020-01-01"}))
        assert machine.json("learn", "run")["answered"] == 1


def test_a_malformed_answer_holds_up_no_other_request(pupil):
    total = long_sessions(pupil)
    with lending("Sorry.") as lender:
        pupil.machine.zm("learn", "on", "--with", lender.url)
        result = pupil.machine.json("learn", "run")
    assert (result["refused"], result["answered"]) == (1, total - 1)
    assert pupil.machine.json("learn", "status")["pending"] == 1


@pytest.mark.parametrize("change", [["learn", "off"], ["capture", "off"]])
def test_a_change_of_mind_stops_a_run_that_is_under_way(pupil, change):
    machine = pupil.machine
    long_sessions(pupil)

    def first(_request):
        assert threading.current_thread() is not threading.main_thread()  # So the command gets a process.
        machine.zm(*change)
        return answer()

    with lending(first) as lender:
        machine.zm("learn", "on", "--with", lender.url)
        machine.run("learn", "run")
    assert len(lender.requests) == 1


def test_a_key_goes_only_to_its_server_and_is_kept_privately(pupil):
    machine = pupil.machine
    pupil.hears("please run the linter")
    with lending(400, LEARNS) as lender:
        keys = {"ZM_LEARN_API_KEY": "own-key", "OPENAI_API_KEY": "other-key"}
        assert "own-key" not in machine.zm("learn", "on", "--with", lender.url, "--model", "big", env=keys)
        assert machine.json("learn", "run")["learned"] == 1
    assert ["response_format" in each for each in lender.requests] == [True, False]
    assert lender.headers[0]["Authorization"] == "Bearer own-key" and b"other-key" not in machine.stored_bytes()
    assert stat.S_IMODE(machine.paths.provider_login_file.stat().st_mode) == 0o600
    machine.zm("learn", "off")
    assert b"own-key" not in machine.stored_bytes()


@pytest.mark.parametrize(
    ("provider", "remedy"),
    [
        ("cursor", "not a provider"),
        ("claude", "not on the PATH"),
        ("http://models.example.com/v1", "Use https"),
        ("https://me:secret@models.example.com", "ZM_LEARN_API_KEY"),
        ("http://localhost:port", "not a URL"),
    ],
)
def test_a_provider_that_cannot_work_is_refused(machine, provider, remedy):
    assert remedy in machine.refusal("learn", "on", "--with", provider, env={"PATH": str(machine.root)})
    assert not machine.json("learn", "status")["on"]


def test_welcome_offers_it_and_asks_again_with_the_amount(machine):
    (folder := machine.root / "bin").mkdir()
    (folder / "codex").touch(0o755)
    machine.env["PATH"] += f":{folder}"
    ClaudeTranscript(machine).say("please run the linter", at=1e9)
    said = machine.on_terminal("welcome", typed=".\ny\ncodex\nn\n")
    assert "for Codex, which sends it to OpenAI" in said and not machine.json("learn", "status")["on"]
