"""A disk that is really full, and folders that are really read-only."""

import subprocess
from contextlib import suppress

from support.confinement import BOUND_BY_MODES, OWN_NAMESPACE, confined
from support.transcripts import ClaudeTranscript

FACT = "The wombat service owns billing."


def fill(folder):
    with suppress(OSError), (folder / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    return folder / "filler"


@confined(OWN_NAMESPACE)
def test_a_full_disk_is_named_harms_no_hook_and_loses_no_turn(machine):
    disk = machine.home / ".local"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "small", disk], check=True)
    machine.install("claude").zm("capture", "on")
    machine.remember(FACT)
    transcript = ClaudeTranscript(machine).say("before")
    assert machine.captured() == ["before"]

    filler = fill(disk)
    transcript.say("during")
    assert "is full" in machine.refusal("sync") and "is full" in machine.refusal("remember", "Not acknowledged.")
    status = machine.json("status")
    assert "is full" in status["problems"][0] and "is full" in status["last_error"]["message"]
    assert status["backlog"]["transcripts"] == 1 and status["backlog"]["bytes"] > 0
    start = machine.hook("claude", "SessionStart")
    assert FACT in start.for_model and "is full" in start.for_person
    prompt = machine.hook("claude", "UserPromptSubmit", prompt="ok")
    assert FACT not in prompt.for_model and prompt.for_person == ""

    machine.zm("daemon", "stop")
    fill(disk)
    transcript.say("while it could not start")
    for event in ("SessionStart", "UserPromptSubmit", "Stop"):
        machine.hook("claude", event, "s2")
    assert "is full" in machine.run("status").stdout

    filler.unlink()
    assert machine.captured() == ["before", "during", "while it could not start"]
    assert machine.json("status")["problems"] == [] and machine.recalled("wombat acknowledged") == [FACT]


@confined(BOUND_BY_MODES)
def test_read_only_folders_are_named_and_left_alone(installed):
    installed.zm("capture", "on")
    installed.remember(FACT)
    transcript, said = ClaudeTranscript(installed), []
    for path in (installed.paths.data, installed.paths.store_file, installed.paths.state):
        installed.zm("daemon", "stop")
        stored, mode = installed.paths.store_file.read_bytes(), path.stat().st_mode
        path.chmod(mode & 0o500)
        try:
            said.append(f"while {path.name} was read-only")
            transcript.say(said[-1])
            for event in ("SessionStart", "UserPromptSubmit", "Stop"):
                installed.hook("claude", event)
            assert f"{path} is read-only" in installed.run("status").stdout
            assert installed.paths.store_file.read_bytes() == stored
        finally:
            path.chmod(mode)
        assert installed.captured() == said
