import time

import pytest
from freezegun import freeze_time

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript
from zm.memory.rules import Rules
from zm.store.local.store import Store

JOBS = "Background jobs go through Dramatiq, since the old queue lost messages."


@pytest.fixture
def shop(installed):
    installed.zm("capture", "on")
    return installed


def work(machine, session, prompt="Send the mail later.", answer="I will queue it with Dramatiq.", command=None):
    machine.hook("claude", "SessionStart", session)
    transcript = ClaudeTranscript(machine, session).say(prompt, answer)
    if command:
        transcript.append(*transcript.tool("Bash", {"command": command}))
    machine.hook("claude", "SessionEnd", session)
    machine.zm("sync")
    return machine.json("receipt", "--session", session)


@pytest.mark.parametrize(
    ("said", "used"),
    [
        ({}, 1),
        ({"answer": "Done.", "command": "dramatiq shop.jobs"}, 1),
        ({"answer": "As ID says."}, 1),
        ({"answer": "The previous queue lost messages, so background work goes elsewhere."}, 1),
        ({"answer": "I will use a background thread."}, 0),
        ({"prompt": "Send the mail later, with Dramatiq."}, 0),
    ],
)
def test_use_is_an_echo_of_what_the_prompt_lacked(shop, said, used):
    memory_id = shop.remember(JOBS)
    shop.remember("Prices are kept in integer cents.")
    receipt = work(shop, "s1", **{name: text.replace("ID", memory_id) for name, text in said.items()})
    assert (receipt["briefed"], receipt["used"]) == (2, used)


@pytest.mark.parametrize(
    ("memory", "said", "used"),
    [
        ("Workflows are in .github/.", {"answer": "GitHub runs the workflows."}, 0),
        ("Workflows are in .github/.", {"command": "ls .github/workflows"}, 1),
        ("Issues are kept on GitHub.", {"command": "ls .github/workflows"}, 0),
        ("Use pnpm, not npm.", {"answer": "I will add it with pnpm."}, 1),
        ("Use pnpm, not npm.", {"command": "npm install"}, 0),
        ("Install packages with uv.", {"command": "uv add httpx"}, 1),
        ("Always make backups first.", {"command": "make test"}, 0),
    ],
)
def test_a_short_name_tells_but_its_look_alike_does_not(shop, memory, said, used):
    shop.remember(memory)
    assert work(shop, "s1", **said)["used"] == used


def test_the_same_test_on_unshown_memories_gives_the_chance_rate(shop):
    shop.configure(briefMemoriesChars=0)
    shop.remember("Prices are kept in integer cents.", "--pin")
    for text in (JOBS, "Templates are written in MJML.", "Seats are held in Redis.", "Logs go to Loki."):
        shop.remember(text)
    receipt = work(shop, "s1")
    assert (receipt["briefed"], receipt["used"], receipt["chance_rate"]) == (1, 0, 0.25)
    assert "by chance, 25%" in shop.zm("receipt")


def test_without_capture_only_a_link_is_evidence(installed):
    installed.hook("claude", "SessionStart")
    memory_id, loop = installed.remember(JOBS), installed.remember("Move the mail to a job.", "--task")
    with McpClient(installed, "claude-code") as agent:
        agent.call("recall", query="jobs")
        assert installed.json("receipt")["used"] is None
        agent.call("remember", content="Mail is a job.", links=[{"dst": memory_id, "type": "derived_from"}])
        agent.call("remember", content="Retry bounced mail.", kind="task")
        agent.call("close_loop", memory_id=loop)
    receipt = installed.json("receipt")
    assert [receipt[name] for name in ("recalled", "used", "saved", "loops_opened", "loops_closed")] == [2, 2, 2, 1, 1]


def test_use_in_three_sessions_lifts_a_memory_and_proposes_a_rule(shop):
    memory_id = shop.remember(JOBS, "--kind", "convention")
    shop.remember("Use tabs.", "--kind", "convention")
    for session in ("s1", "s2"):
        work(shop, session)
    assert shop.json("rules")["proposed"] == []
    work(shop, "s3")
    assert [(each["id"], each["sessions"]) for each in shop.json("rules")["proposed"]] == [(memory_id, 3)]
    assert shop.json("brief")["memories"][0]["id"] == memory_id

    shop.zm("rules", "snooze", memory_id)
    project_id = shop.json("status")["project"]["id"]
    shop.zm("daemon", "stop")
    store = Store(shop.paths.store_file)
    for days, is_proposed in ((0, False), (15, True), (31, False)):
        with freeze_time(time.strftime("%F %T", time.gmtime(time.time() + days * 86400))):
            assert bool(Rules(store, print).proposed(project_id, store.journal)) == is_proposed
    store.close()

    shop.zm("rules", "approve", memory_id)
    shop.zm("rules", "pin", memory_id)
    assert [(rule["id"], rule["pinned"]) for rule in shop.json("rules")["rules"]] == [(memory_id, True)]
    assert f"STANDING RULES\n- {JOBS}" in shop.hook("codex", "SessionStart").for_model


def test_ten_sessions_with_nothing_new_change_nothing(shop):
    shop.remember(JOBS)

    def session(number):
        briefing = shop.hook("claude", "SessionStart", f"s{number:02}").for_model
        transcript = ClaudeTranscript(shop, f"s{number:02}").say("Remember that staging runs on port 8443.", briefing)
        transcript.say("Send the mail later.", "I will queue it with Dramatiq.")
        transcript.say("No, don't send the mail from the request handler.", "Understood.")
        shop.zm("sync")
        return shop.rows("SELECT id, content, state FROM memories"), len(shop.zm("brief"))

    first = session(0)
    assert [session(number) for number in range(1, 11)][-1] == first
