"""The real Hermes, judged by what the mock model was sent."""

import stat

from support.real_clients import call, drive
from support.real_hermes import drive_hermes

BRIEFING = "[zero-memory session briefing]"
DECISION = "Prices are stored as integer cents, never floats."
TOKEN = "ghp_" + "a1B2" * 9


def test_a_session_is_briefed_mirrored_and_handed_to_claude_code(machine):
    machine.install("hermes", "claude").zm("capture", "on")
    machine.zm("rules", "promote", machine.remember("Write every commit subject in the imperative."))
    machine.remember(DECISION)
    (machine.project / "check.sh").write_text('test -n "$PORT" || { echo "error: PORT is not set" >&2; exit 1; }\n')
    script = [
        call("recall", query="prices"),
        call("remember", content="Refunds close after thirty days."),
        {"shell": "sh check.sh"},
        {"shell": "PORT=1 sh check.sh"},
        {"write": {"path": "refunds.py", "content": "DAYS = 30\n"}},
        {"shell": "git -c user.name=dev -c user.email=dev@example.com commit --allow-empty -m Refunds"},
        {"text": "The window is in place."},
        {"shell": "sh check.sh"},
        {"text": "Its tests are still missing."},
    ]
    lines = [
        f"Add a refund window. My key is {TOKEN}",
        "Now check the refund window again.",
        "/zm status",
        "/zm receipt",
    ]
    run = drive_hermes(machine, lines, script)

    assert (run.first.count(BRIEFING), run.first.count(DECISION), run.last.count(BRIEFING)) == (1, 1, 1)
    assert "STANDING RULES\n- Write every commit subject" in run.first
    assert "Then passed: PORT=1 sh check.sh" in run.last
    assert "running, pid" in run.output and "zero-memory, this session: 3 memories briefed" in run.output
    assert machine.captured() == ["Add a refund window. My key is [REDACTED]", lines[1]]
    assert machine.json("recall", "refunds close")["memories"][0]["client"] == "hermes"
    assert machine.rows("SELECT detail != '' FROM facts WHERE kind = 'recall'") == [(1,)]

    (mirror,) = (machine.paths.state / "hermes-transcripts").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (mirror.parent, mirror)] == [0o700, 0o600]
    assert b"Its tests are still missing." in mirror.read_bytes() and TOKEN.encode() not in machine.stored_bytes()
    handed = drive(machine, "claude", "Carry on.").first
    assert "HAND-OFF from Hermes, just now, on branch main" in handed
    assert "Last answer: Its tests are still missing." in handed and "Files edited: refunds.py" in handed

    machine.zm("uninstall", "hermes")
    assert not (machine.home / ".hermes/plugins/zero-memory").exists()


def test_a_compaction_that_drops_the_briefing_brings_it_again_and_nothing_is_kept_without_consent(machine):
    profile = machine.home / ".hermes/profiles/work"
    profile.mkdir(parents=True)
    (machine.home / ".hermes/active_profile").write_text("work\n")
    machine.install("hermes").remember(DECISION)
    lines = [*(f"Describe wombat number {number}." for number in range(6)), "/compress", "And the numbat?", "Thanks."]
    commit = "git -c user.name=dev -c user.email=dev@example.com commit --allow-empty -m Tidy"
    run = drive_hermes(machine, lines, [{"shell": commit}], compression={"protect_first_n": 0, "protect_last_n": 2})

    assert run.summary_requests and {request.count(BRIEFING) for request in run.requests} == {1}
    assert run.last.index("And the numbat?") < run.last.index(BRIEFING) < run.last.index(DECISION)
    assert "this session has saved nothing" in run.requests[1]
    assert not (machine.paths.state / "hermes-transcripts").exists() and b"wombat" not in machine.stored_bytes()


def test_a_project_installation_briefs_a_subagent_whose_words_are_not_the_persons(machine):
    machine.zm("install", "hermes", "--project", machine.project, "--no-model")
    machine.zm("capture", "on")
    machine.remember(DECISION)
    script = [{"tool": {"name": "delegate_task", "input": {"goal": "Count the wombats."}}}]
    script += [{"delay": 1}] * 8  # Leaves the background review time to ask before the session ends.
    run = drive_hermes(
        machine,
        ["Research the burrows.", "What else is there?", "And after that?"],
        script,
        env={"HERMES_ENABLE_PROJECT_PLUGINS": "1"},
        memory={"nudge_interval": 1},
    )
    assert DECISION in next(each for each in run.requests if "wombats" in each and "burrows" not in each)
    assert any("Review the conversation above" in request for request in run.requests)
    assert machine.captured() == ["Research the burrows.", "What else is there?", "And after that?"]
    assert machine.git("status", "--porcelain") == b""
