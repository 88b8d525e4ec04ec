"""One bad setting switches off no protection, and one command's variables hold for that command alone."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.transcripts import ClaudeTranscript
from zm.base.settings import load_settings
from zm.base.settings_file import change_list

PROTECTIONS = '"guard": true, "guardPaths": ["db/"], "localProjects": ["/secret"], "boot": "off"'


def loaded(tmp_path, text, **variables):
    (tmp_path / "config.json").write_text(text)
    return load_settings(tmp_path / "config.json", variables)


def protections(settings):
    return settings.guard, settings.guard_paths, settings.local_projects, settings.boot


@pytest.mark.parametrize(
    "text",
    [
        f'{{{PROTECTIONS}, "reminders": "sometimes"}}',
        f'{{"guardAllow": ["everything"], {PROTECTIONS}}}',
        f'{{"reminders": "off" {PROTECTIONS}}}',
        f"{{{PROTECTIONS}",
        f'{{{PROTECTIONS}, "localProjects": []}}',
        f'{{{PROTECTIONS}, "denylist": ["/secret"]}}',
        '{"guard": "yes please", "guardPaths": ["db/", 3], "localProjects": ["/secret"], "boot": "off"}',
    ],
)
def test_protections_hold_in_a_faulty_file(tmp_path, text):
    result = loaded(tmp_path, text)
    assert result.file_fault and protections(result.settings) == (True, ("db/",), ("/secret",), "off")
    assert result.settings.guard_allow == ()


def test_a_faulty_file_turns_on_no_guard_that_was_not_asked_for(tmp_path):
    for text in ('{"reminders": 3}', '{"guard": false,, }', '{ // "guard": true\n,,}'):
        assert not loaded(tmp_path, text).settings.guard


def test_a_misspelt_protection_is_obeyed_and_a_misspelt_consent_is_not(tmp_path):
    result = loaded(tmp_path, '{"Guard": true, "local_projets": "/secret", "uploadturns": true, "theme": "dark"}')
    assert (result.settings.guard, result.settings.local_projects) == (True, ("/secret",))
    assert not result.settings.upload_turns and result.file_fault is None
    assert len(result.misspellings) == 3 and "local_projets should be localProjects" in result.misspellings[1]


def test_variables_lift_no_refusal(tmp_path):
    result = loaded(
        tmp_path, '{"localProjects": ["/secret"]}', ZM_GUARD="1", ZM_REMINDERS="x", ZM_LOCAL_PROJECTS="/more"
    )
    assert (result.settings.guard, result.settings.local_projects) == (True, ("/secret", "/more"))
    assert result.variable_fault.startswith("ZM_REMINDERS")


def test_changes_made_at_once_all_hold(tmp_path):
    file, names = tmp_path / "config.json", [f"/client{number}" for number in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: change_list(file, "localProjects", lambda kept: [*kept, name]), names))
    assert sorted(json.loads(file.read_text())["localProjects"]) == sorted(names)


def test_the_variables_of_the_command_that_starts_the_daemon_stay_its_own(capturing):
    ClaudeTranscript(capturing).say("Rework the invoice rounding", "Half done.")
    capturing.zm("sync")
    capturing.zm("daemon", "stop")
    assert "invoice" not in capturing.zm("brief", env={"ZM_BRIEF_HANDOFF_CHARS": "0"})
    assert "invoice" in capturing.zm("brief")


def test_one_commands_consent_file_does_not_become_the_daemons(machine):
    other = machine.root / "all.json"
    other.write_text('{"denylist": []}')
    moved = {"ZM_INGEST_CONFIG": str(other)}
    assert machine.json("capture", env=moved)["capture"]  # The very first command can only be taken at its word.
    assert not machine.json("capture")["capture"]
    machine.zm("daemon", "stop")
    assert "zm daemon restart" in machine.refusal("status", env=moved)
    ClaudeTranscript(machine).say("not allowed")
    assert machine.captured() == []
    machine.zm("daemon", "restart", env=moved)
    assert machine.json("capture", env=moved)["capture"]


def test_status_points_out_refusals_that_may_not_do_what_was_meant(machine):
    machine.write_consent({"denylist": ["$WORK/clients", str(machine.root / "cleints"), str(machine.project)]})
    machine.configure(localprojects=[str(machine.project)])
    status = machine.json("status")
    assert all(word in str(status["problems"]) for word in ("localprojects", "$WORK", "cleints"))
    assert len(status["problems"]) == 3 and status["project"]["refused_by"] == [str(machine.project)]
