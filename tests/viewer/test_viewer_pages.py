"""What the pages say of awkward stores."""

import shutil
import signal
import subprocess
import time
from contextlib import closing

import httpx
from playwright.sync_api import expect

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript
from support.viewer import listed, press, running_viewer
from zm.store.local.store import Store
from zm.store.records import Usage

TALL = "\n".join(map(str, range(200)))


def test_paging_goes_by_keyboard_and_never_past_the_end(machine, page):
    with McpClient(machine) as agent:
        for number in range(51):
            agent.call("remember", content=f"Fact {number}.")
    with running_viewer(machine) as link:
        page.goto(link("memories?page=9"))
        assert listed(page) == ["Fact 0."]
        press(page, "h")
        press(page, "l")
        page.keyboard.press("j")
        press(page, "f")
        assert len(listed(page)) == 50
        press(page, "1")
        press(page, "/")
        expect(page.get_by_label("Search")).to_be_focused()


def test_long_text_leaves_the_buttons_in_reach(capturing, page):
    with McpClient(capturing) as agent:
        memory_id = agent.call("remember", content=TALL + "W" * 300)["memory_id"]
        agent.call("challenge", memory_id=memory_id, reason="W" * 300)
    ClaudeTranscript(capturing, "s1").say("W" * 300, TALL)
    capturing.zm("sync")
    page.set_viewport_size({"width": 360, "height": 700})
    with running_viewer(capturing) as link:
        for path in ("memories", f"memory?id={memory_id}", "review", "session?client=claude&id=s1"):
            page.goto(link(path))
            width, height = page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]")
            assert width == 360 and height < 2100, path
        expect(page.get_by_role("button", name="Keys")).to_be_visible()


def test_a_session_names_its_branch_and_each_of_its_days(installed, page):
    installed.zm("capture", "on")
    transcript = ClaudeTranscript(installed, "s1", branch="refunds")
    transcript.say("Begin.", "Begun.", at=time.time() - 3 * 86400).say("Go on.", at=time.time() - 86400)
    installed.zm("backfill")
    installed.hook("claude", "SessionStart")
    with running_viewer(installed) as link:
        page.goto(link("session?client=claude&id=s1"))
        assert "on refunds" in page.inner_text(".meta")
        assert page.locator(".timeline .day").count() == 3


def test_a_session_from_a_clock_that_runs_ahead_is_charted(capturing):
    ClaudeTranscript(capturing).say("Begin.", at=time.time() + 86400)
    capturing.zm("sync")
    with running_viewer(capturing) as link:
        assert "<rect" in httpx.get(link(), trust_env=False, timeout=60).text


def test_review_finds_an_old_stale_memory_and_admits_to_more(machine, page):
    for name in ("old.py", "kept.py"):
        (machine.project / name).write_text(f"NAME = '{name}'\n")
    with McpClient(machine) as agent:
        agent.call("remember", content="The oldest.", paths=["old.py"])
        for number in range(101):
            saved = agent.call("remember", content=f"Fact {number}.", paths=["kept.py"])
            agent.call("challenge", memory_id=saved["memory_id"], reason="Not so.")
    (machine.project / "old.py").write_text("def other(): ...\n")
    with running_viewer(machine) as link:
        page.goto(link("review"))
        assert page.locator("h2.section").all_inner_texts() == ["Disputed 100 of 101", "Stale 1"]


def test_proposed_rules_are_decided_by_keyboard(machine, page):
    ids = [machine.remember(text, "--kind", "convention") for text in ("Use tabs.", "Use cents.", "Use UTC.")]
    machine.zm("daemon", "stop")
    with closing(Store(machine.paths.store_file)) as store:
        for session in "abc":
            store.journal.save_usage([Usage("claude", session, each, True, True, time.time()) for each in ids])
    with running_viewer(machine) as link:
        page.goto(link("review"))
        first = listed(page)[0]
        press(page, "a")
        press(page, "u")
        assert listed(page)[0] == first and machine.json("rules")["rules"] == []
        for key in "asr":
            press(page, key)
        assert listed(page) == []
    rules = machine.json("rules")
    assert ([each["text"] for each in rules["rules"]], rules["proposed"]) == ([first], [])


def test_a_retired_memory_is_found_and_names_what_replaced_it(capturing, page):
    (capturing.project / "carts.py").write_text("DAYS = 1\n")
    old = capturing.remember("Carts expire after a day.", "--path", "carts.py")
    capturing.zm("amend", old, "Carts expire after two days.")
    (capturing.project / "carts.py").write_text("def other(): ...\n")
    ClaudeTranscript(capturing).say("Fix it.", "With a sleep.").say("No, don't add a sleep, use the clock instead.")
    capturing.zm("sync")
    capturing.zm("review", "--reject", capturing.json("review")["candidates"][0]["id"])
    with running_viewer(capturing) as link:
        page.goto(link("memories?state=retired"))
        assert len(listed(page)) == 2
        page.goto(link(f"memory?id={old}"))
        assert "two days" in page.inner_text("article") and "still holds" not in page.inner_text("article")
        page.goto(link("memories?state=all&q=%3F%21"))
        assert listed(page) == []


def test_no_switch_is_offered_for_a_folder_that_is_not_the_projects_to_give(machine, page):
    for name in ("gone", "taken", "ignored"):
        machine.remember(f"In {name}.", cwd=machine.repository(name, f"example.com:acme/{name}"))
    shutil.rmtree(machine.root / "gone")
    shutil.rmtree(machine.root / "taken")
    machine.repository("taken", "example.com:other/private")
    (machine.root / "ignored/.zero-memory-ignore").touch()
    with running_viewer(machine) as link:
        page.goto(link())
        assert [each.get_attribute("aria-label") for each in page.get_by_role("switch").all()] == ["Capture in shop"]
        assert page.locator("table a").all_inner_texts() == ["gone", "taken", "shop"]
        assert ".zero-memory-ignore" in page.inner_text("table")
        assert page.locator(".figure").first.inner_text() == "2"


def test_a_port_in_use_is_refused_and_ctrl_c_ends_it_quietly(machine):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*machine.command, "ui", "--no-open"], env=machine.env, cwd=machine.project, **pipes) as ui:
        try:
            port = httpx.get(ui.stdout.readline().strip(), trust_env=False, timeout=60).url.port
            assert f"port {port}" in machine.refusal("ui", "--no-open", "--port", port)
            ui.send_signal(signal.SIGINT)
            assert ui.wait(60) == 0 and "Traceback" not in ui.stderr.read()
        finally:
            ui.kill()
