import os
from pathlib import Path

from support.confinement import OWN_NAMESPACE, confined
from support.machine import eventually
from support.transcripts import ClaudeTranscript


def stored_turns(machine):
    """Without a command, which would ask for a scan."""
    return [text for (text,) in machine.rows("SELECT text FROM turns ORDER BY position")]


def test_the_scan_finds_a_write_that_raised_no_event(machine):
    machine.configure(scanIntervalSeconds=0.2)
    machine.zm("capture", "on")
    transcript = ClaudeTranscript(machine).say("announced")
    assert machine.captured() == ["announced"]
    # A folder's watcher does not hear of a write through a link in another folder.
    os.link(transcript.path, elsewhere := machine.root / "link")
    transcript.path = elsewhere
    transcript.say("unannounced")
    eventually(lambda: stored_turns(machine) == ["announced", "unannounced"])


@confined(OWN_NAMESPACE)
def test_the_scan_stands_in_when_watches_have_run_out(machine):
    machine.configure(scanIntervalSeconds=0.2)
    transcript, said = ClaudeTranscript(machine).append(), []
    for limit in ("watches", "instances"):
        Path(f"/proc/sys/user/max_inotify_{limit}").write_text("0")
        machine.zm("daemon", "stop")
        machine.zm("capture", "on")
        said.append(f"with no {limit}")
        transcript.say(said[-1])
        eventually(lambda: stored_turns(machine) == said)
    assert machine.zm("logs").count("it is scanned instead") == 2
