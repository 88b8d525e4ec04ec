import json
import time

import pytest

from support.capturing import pause
from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript


def test_capture_is_off_by_default_and_not_retroactive(machine):
    assert machine.json("capture", "status") | {"capture": False, "reason": "mode-off"} == machine.json("capture")
    transcript = ClaudeTranscript(machine).say("before")
    machine.zm("capture", "on")
    transcript.say("during")
    machine.zm("capture", "off")
    transcript.say("paused")
    machine.zm("capture", "on")
    transcript.say("again")
    assert machine.captured() == ["during", "again"]
    assert json.loads(machine.paths.ingest_file.read_text()) == {"allowlist": [str(machine.project)]}


def test_records_are_judged_by_their_own_time_when_the_daemon_was_down(capturing):
    transcript = ClaudeTranscript(capturing)
    capturing.zm("daemon", "stop")
    transcript.say("while on")
    capturing.zm("capture", "off")
    capturing.zm("daemon", "stop")
    transcript.say("while off")
    capturing.zm("capture", "on")
    assert capturing.captured() == ["while on"]


def test_a_span_that_the_ledger_cannot_vouch_for_counts_as_off(capturing):
    transcript, consent = ClaudeTranscript(capturing), capturing.paths.ingest_file.read_bytes()
    capturing.zm("daemon", "stop")
    capturing.write_consent({})
    transcript.say("while off, unseen")
    pause()
    capturing.write_consent(consent)
    transcript.say("on again")
    assert capturing.captured() == ["on again"]


def test_switching_another_project_leaves_no_gap(capturing):
    transcript, other = ClaudeTranscript(capturing), capturing.repository("other")
    capturing.zm("daemon", "stop")
    transcript.say("one")
    capturing.zm("capture", "on", cwd=other)
    transcript.say("two")
    capturing.zm("capture", "off", cwd=other)
    assert capturing.captured() == ["one", "two"]


def test_records_with_no_time_are_judged_by_their_position(machine):
    machine.zm("capture", "on", cwd=machine.repository("other"))
    transcript = ClaudeTranscript(machine).say("before", timestamp=None)
    machine.zm("capture", "on")
    transcript.say("timed")
    machine.zm("sync")
    transcript.say("after", timestamp=None)
    assert machine.captured() == ["timed", "after"]


def test_each_record_is_judged_by_its_own_folder(capturing):
    secret = capturing.project / "secret"
    secret.mkdir()
    (secret / ".zero-memory-ignore").touch()
    transcript = ClaudeTranscript(capturing).say("here")
    transcript.say("ignored", cwd=str(secret)).say("elsewhere", cwd=str(capturing.repository("other"))).say("back")
    assert capturing.captured() == ["here", "back"]


def test_removing_the_ignore_marker_does_not_release_what_was_said_under_it(capturing):
    marker = capturing.project / ".zero-memory-ignore"
    marker.touch()
    assert capturing.json("capture", "status")["reason"] == "project-ignored"
    capturing.zm("daemon", "stop")
    transcript = ClaudeTranscript(capturing).say("under the marker")
    pause()
    marker.unlink()
    transcript.say("after it")
    assert capturing.captured() == ["after it"]


def test_the_ignore_marker_wins_everywhere_and_is_named(installed):
    installed.zm("capture", "on", "--all")
    installed.remember("The wombat service owns billing.")
    ClaudeTranscript(installed).say("about the wombat")
    installed.zm("sync")
    worktree = installed.root / "worktree"
    installed.git("worktree", "add", worktree)
    (installed.project / ".zero-memory-ignore").touch()
    (installed.project / ".zero-memory-allow").touch()

    for cwd in (installed.project, worktree):
        for command in (["remember", "a b"], ["recall", "wombat"], ["search", "wombat"], ["capture", "on"]):
            assert ".zero-memory-ignore" in installed.refusal(*command, cwd=cwd)
        for event in ("SessionStart", "UserPromptSubmit", "PreCompact", "Stop"):
            assert installed.hook("claude", event, cwd=cwd).text == ""
    assert installed.json("brief")["text"] == ""
    assert installed.json("search", "wombat", "--all-projects", cwd=installed.home)["turns"] == []
    assert installed.rows("SELECT * FROM sessions") == []


@pytest.mark.parametrize(
    ("consent", "reason"),
    [
        ({}, "mode-off"),
        ({"allowlist": []}, "not-allowlisted"),
        ({"allowlist": ["shop"]}, "allowlisted"),
        ({"allowlist": ["/*/sh*"]}, "allowlisted"),
        ({"allowlist": ["sho?", "[s]hop", "sho"]}, "not-allowlisted"),
        ({"denylist": []}, "denylist"),
        ({"denylist": ["sho"]}, "denylist"),
        ({"denylist": ["PROJECT/"]}, "denylisted"),
        ({"denylist": ["ROOT"]}, "denylisted"),
        ({"denylist": ["src"]}, "denylisted"),
    ],
)
def test_the_lists_as_seen_from_a_subfolder(machine, consent, reason):
    subfolder = machine.project / "src/api"
    subfolder.mkdir(parents=True)
    text = json.dumps(consent).replace("PROJECT", str(machine.project)).replace("ROOT", str(machine.root))
    machine.write_consent(text.encode())
    status = machine.json("capture", "status", cwd=subfolder)
    assert (status["reason"], status["capture"]) == (reason, reason in ("allowlisted", "denylist"))


def test_the_allow_marker_counts_only_beside_an_allowlist_and_untracked(machine):
    transcript = ClaudeTranscript(machine)
    (machine.project / ".zero-memory-allow").touch()
    assert machine.json("capture")["reason"] == "mode-off"
    machine.write_consent({"allowlist": []})
    transcript.say("marked")
    assert machine.captured() == ["marked"]
    machine.git("add", ".zero-memory-allow")
    assert machine.json("capture")["reason"] == "not-allowlisted"


def test_off_always_works_and_outlasts_on_for_all(machine):
    machine.write_consent({"allowlist": ["*"]})
    assert not machine.json("capture", "off")["capture"]
    assert machine.json("capture", cwd=machine.home)["capture"]
    for action in ("on", "off", "on"):
        assert not machine.json("capture", action, "--all")["capture"]
    assert machine.json("capture", "on")["capture"]


def test_on_does_not_override_a_wider_refusal(machine):
    machine.write_consent({"denylist": [str(machine.root)]})
    assert str(machine.root) in machine.refusal("capture", "on")


def test_consent_covers_the_whole_project(machine):
    machine.git("remote", "add", "origin", "git@example.com:acme/shop.git")
    clone = machine.repository("second", remote="https://example.com/acme/shop")
    machine.zm("capture", "on")
    assert machine.json("capture", cwd=clone)["capture"]
    machine.zm("capture", "off", cwd=clone)
    assert not machine.json("capture")["capture"]


def test_a_file_as_people_save_it_is_read_and_keeps_its_form(machine):
    saved = (
        b'\xef\xbb\xbf{\r\n\t// work only\r\n\t"allowlist": [\r\n\t\t"work", // mine\r\n\t],\r\n\t"other": 1\r\n}\r\n'
    )
    machine.write_consent(saved)
    assert machine.json("capture", "on")["capture"]
    machine.zm("capture", "off")
    refusal = f',\r\n\t"switchedOff": [\r\n\t\t"{machine.project}"\r\n\t]'.encode()
    assert machine.paths.ingest_file.read_bytes() == saved.replace(b'"other": 1', b'"other": 1' + refusal)


@pytest.mark.parametrize(
    ("file", "content", "fault"),
    [
        ("ingest_file", '{"denylist": [\n}', "line 2"),
        ("ingest_file", '{"denylist": "x"}', "must be a list"),
        ("ingest_file", '{"denylist": [], "allowlist": []}', "both"),
        ("config_file", "[]", "must hold a JSON object"),
        ("config_file", '{"handoffTtlDays": "soon"}', "handoffTtlDays"),
    ],
)
def test_a_broken_file_means_off_and_is_named(installed, file, content, fault):
    installed.zm("capture", "on", "--all")
    path = getattr(installed.paths, file)
    path.write_text(content)
    transcript = ClaudeTranscript(installed).say("while broken")

    status = installed.json("status")
    assert not status["project"]["capture"]
    assert str(path) in status["problems"][0] and fault in status["problems"][0]
    assert str(path) in installed.refusal("capture", "on")
    assert str(path) in installed.hook("claude", "SessionStart").for_person
    assert path.read_text() == content

    path.write_text('{"denylist": []}')
    assert installed.json("capture", "status")["capture"]  # The daemon may have seen the file half written.
    transcript.say("mended")
    assert installed.captured() == ["mended"]


@pytest.mark.parametrize("action", ["on", "off"])
def test_consent_follows_a_project_that_moves_and_not_its_old_path(machine, action):
    if action == "off":
        machine.zm("capture", "on", "--all")
    machine.zm("capture", action)
    moved = machine.project.rename(machine.root / "moved")
    machine.repository("shop")
    assert not machine.json("status")["project"]["capture"]
    assert machine.json("status", cwd=moved)["project"]["capture"] == (action == "on")
    assert machine.json("capture", "on")["capture"]
    assert machine.json("capture", cwd=moved)["capture"] == (action == "on")


def test_a_misspelt_refusal_means_off_and_a_tilde_in_an_allowlist_is_pointed_out(machine):
    machine.write_consent({"denylist": [], "exclude": ["shop"]})
    assert "exclude should be excluded" in machine.zm("capture")
    machine.write_consent({"allowlist": ["~/shop"]})
    assert "~ is literal" in machine.zm("status")


def test_status_says_when_turns_were_left_out(machine):
    ClaudeTranscript(machine).say("before")
    machine.zm("capture", "on")
    ClaudeTranscript(machine).say("long ago", at=time.time() - 3600).say("now")
    machine.zm("sync")
    assert "`zm backfill` reads them" in machine.zm("status")
    machine.zm("backfill")
    assert "backfill" not in machine.zm("status").replace(str(machine.root), "")


def test_an_ignored_projects_memory_cannot_be_reached_by_its_id(machine):
    memory_id, elsewhere = machine.remember("The quokka merger closes in May."), machine.repository("blog")
    own_id = machine.remember("The blog is static.", cwd=elsewhere)
    (machine.project / ".zero-memory-ignore").touch()
    for command in (["rules", "promote", memory_id, "--everywhere"], ["review", "--accept", memory_id]):
        for cwd in (machine.project, elsewhere):
            assert ".zero-memory-ignore" in machine.refusal(*command, cwd=cwd)
    calls = {
        "amend_memory": {"memory_id": memory_id.upper(), "kind": "decision"},
        "promote_rule": {"memory_id": memory_id},
        "move_memories": {"memory_ids": [memory_id], "scope": "personal"},
        "link": {"src": own_id, "dst": memory_id, "type": "supersedes"},
        "remember": {"content": "It closes in June.", "links": [{"dst": memory_id, "type": "supersedes"}]},
    }
    with McpClient(machine, cwd=elsewhere) as agent:
        for name, arguments in calls.items():
            assert ".zero-memory-ignore" in agent.error(name, **arguments)["message"]
    assert "quokka" not in machine.zm("brief", cwd=elsewhere)
    assert machine.json("forget", "--erase", memory_id, cwd=elsewhere)["erased"]
