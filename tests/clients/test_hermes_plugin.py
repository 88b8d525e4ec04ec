"""The installed plugin with Hermes' recorded calls, for what the real program does not do on demand."""

import json
import os
import pwd
import runpy
import signal
from collections import defaultdict
from unittest import mock

import pytest

from support.machine import SAMPLES
from zm.base.paths import real_home

HOLDS = "Seat holds live in Redis with an eight-minute expiry."


class Hermes:
    def __init__(self, machine):
        self.hooks = defaultdict(list)
        runpy.run_path(str(machine.home / ".hermes/plugins/zero-memory/__init__.py"))["register"](self)

    def register_hook(self, name, callback):
        self.hooks[name].append(callback)

    def register_command(self, name, handler, **_):
        self.slash = handler

    def fire(self, sample, **changes):
        given = json.loads((SAMPLES / f"hermes/{sample}.json").read_text()) | {"session_id": "s1"} | changes
        return "\n\n".join(filter(None, (callback(**given) for callback in self.hooks[sample.partition(".")[0]])))

    def exchange(self, prompt, answer="Done.", sample="pre_llm_call.second_turn", **changes):
        told = self.fire(sample, user_message=prompt, **changes)
        self.fire("post_llm_call", user_message=prompt, assistant_response=answer, **changes)
        return told


@pytest.fixture
def hermes(machine):
    machine.install("hermes").zm("capture", "on")
    with mock.patch.dict(os.environ, machine.env | {"TERMINAL_CWD": str(machine.project)}, clear=True):
        yield Hermes(machine)


@pytest.mark.parametrize(
    ("sample", "is_briefed"),
    [("first_turn", True), ("after_first_compaction", False), ("after_second_compaction", True), ("resumed", False)],
)
def test_the_briefing_comes_whenever_its_first_line_is_not_replayed(hermes, sample, is_briefed):
    hermes.exchange("Hello there", sample="pre_llm_call.first_turn")
    assert hermes.fire(f"pre_llm_call.{sample}").startswith("[zero-memory session briefing]") == is_briefed


def test_a_memory_is_shown_again_only_once_it_has_left_the_history(machine, hermes):
    opening = hermes.exchange("Hello there", sample="pre_llm_call.first_turn")
    machine.remember(HOLDS)

    def asked(*injections):
        history = [{"role": "user", "content": "x", "api_content": f"x\n\n{each}"} for each in injections]
        return hermes.exchange("Why do seat holds expire in Redis?", conversation_history=history)

    first = asked(opening)
    assert [HOLDS in told for told in (first, asked(opening, first), asked(opening))] == [True, False, True]


def test_only_what_a_person_typed_is_theirs(machine, hermes):
    assert hermes.exchange("Run the nightly report.", platform="cron", session_id="job") == ""
    assert hermes.exchange("Review the conversation above and save skills.") == ""
    hermes.exchange("[IMPORTANT: Background process 7 completed]", "The build is done.")
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    assert hermes.exchange([{"type": "text", "text": "What is this?"}, image], "A wombat.") == ""
    assert machine.captured() == ["What is this?"]
    assert machine.captured("assistant") == ["The build is done.", "A wombat."]


def test_turns_from_an_outage_arrive_once_and_the_model_is_warned_once(machine, hermes):
    hermes.exchange("Start on the refunds.", sample="pre_llm_call.first_turn")
    pid = machine.json("status")["daemon"]["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        told = hermes.fire("pre_llm_call.second_turn", user_message="Cover leap years.")
    finally:
        os.kill(pid, signal.SIGCONT)
    assert told.count("Tell the user this once: zero-memory is not answering") == 1
    hermes.exchange("And time zones.")
    assert machine.captured() == ["Start on the refunds.", "Cover leap years.", "And time zones."]


def test_a_turn_is_judged_by_when_it_was_typed(machine, hermes):
    assert "off" in hermes.slash("capture off")
    hermes.fire("pre_llm_call.second_turn", user_message=[{"type": "text", "text": "About the wombat."}])
    hermes.slash("capture on")
    hermes.exchange("About the numbat.")
    assert machine.captured() == ["About the numbat."] and b"wombat" not in machine.stored_bytes()
    assert hermes.slash("uninstall --all").startswith("Use /zm")


@pytest.mark.parametrize(
    ("environment", "home"),
    [
        ({"HOME": "/p/home", "HERMES_HOME": "/p", "HERMES_REAL_HOME": "/real"}, "/real"),
        ({"HOME": "/chosen", "HERMES_HOME": "/p"}, "/chosen"),
        ({"HOME": "/p/home", "HERMES_HOME": "/p/"}, pwd.getpwuid(os.getuid()).pw_dir),
    ],
)
def test_the_real_home_is_found_in_the_safe_order(environment, home):
    assert real_home(environment) == home


@pytest.mark.parametrize("named", [".", "profiles/work"])
def test_hermes_home_may_name_the_root_or_a_profile(machine, named):
    root = machine.root / "hermes"
    (root / "profiles/work/home").mkdir(parents=True)
    (root / "active_profile").write_text("work")
    sandbox = {"HOME": str(root / "profiles/work/home"), "HERMES_REAL_HOME": str(machine.home)}
    machine.zm("install", "hermes", "--no-model", env=sandbox | {"HERMES_HOME": str(root / named)})
    assert str(machine.paths.state) in (root / "profiles/work/config.yaml").read_text()
    assert not any((root / "profiles/work/home").iterdir())
