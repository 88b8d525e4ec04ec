"""Forms that are sent twice, too late, or in vain."""

import time

import httpx
from playwright.sync_api import expect

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript
from support.viewer import form_for, listed, press, running_viewer


def post(link, action, hidden, **fields):
    form = {"action": action, **hidden, **fields}
    return httpx.post(link("memory"), data=form, trust_env=False, timeout=60)


def test_a_button_on_an_outdated_page_changes_nothing(capturing):
    old, other = capturing.remember("Carts expire after a day."), capturing.remember("Baskets last a week.")
    ClaudeTranscript(capturing).say("Fix it.", "With a sleep.").say("No, don't add a sleep, use the clock instead.")
    capturing.zm("sync")
    guess = capturing.json("review")["candidates"][0]["id"]
    stored = "SELECT state, pinned, superseded_by FROM memories"
    with running_viewer(capturing) as link:
        forms = {each: form_for(link, each) for each in (old, guess)}
        capturing.zm("amend", old, "Carts expire after two days.")
        capturing.zm("review", "--accept", guess)
        before = capturing.rows(stored)
        for action, memory_id in (("forget", old), ("pin", old), ("supersede", old), ("reject", guess)):
            answer = post(link, action, forms[memory_id], heir=other)
            assert answer.status_code == 400 and "since that page was loaded" in answer.text
    assert capturing.rows(stored) == before


def test_a_form_that_is_sent_twice_succeeds_once(machine):
    carts, rule = machine.remember("Carts expire after a day."), machine.remember("Prices are cents.")
    with running_viewer(machine) as link:
        form = form_for(link, carts)
        first, second = (post(link, "edit", form, content="Carts expire\r\nnever.") for _ in range(2))
        assert first.headers["location"] == second.headers.get("location")
        heir = httpx.URL(first.headers["location"]).params["id"]
        for action in ("pin", "promote", "retire", "forget", "restore", "supersede"):
            form = form_for(link, rule)
            assert [post(link, action, form, heir=heir).status_code for _ in range(2)] == [303, 303], action
    assert machine.rows("SELECT count(*) FROM memories") == [(3,)]


def test_a_refused_edit_can_be_mended_and_sent_again(machine, page):
    memory_id = machine.remember("Carts expire after a day.")
    with running_viewer(machine) as link:
        page.goto(link(f"memory?id={memory_id}"))
        page.keyboard.press("e")
        page.get_by_label("Text").fill("<private>Carts expire\nafter a day")
        page.get_by_label("Kind").select_option("decision")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert")).to_contain_text("nothing is left")
        expect(page.get_by_label("Text")).to_have_value("<private>Carts expire\nafter a day")
        machine.zm("daemon", "stop")  # The viewer starts another.
        page.get_by_label("Text").fill("Carts expire\nafter one day")
        press(page, "Control+Enter")
        expect(page.get_by_role("status")).to_contain_text("Saved")
    (found,) = machine.json("recall", "carts")["memories"]
    assert (found["content"], found["kind"]) == ("Carts expire\nafter one day", "decision")


def test_a_stray_key_decides_nothing(machine, page):
    with McpClient(machine) as agent:
        for text in ("Staging is on Fridays.", "Carts expire after a day."):
            agent.call("challenge", memory_id=machine.remember(text), reason="Not so.")
    with running_viewer(machine) as link:
        page.goto(link("review"))
        # The page stays, as it does while an answer is on its way.
        page.evaluate("sent = []; onsubmit = (event) => (sent.push(event.submitter?.value), false); 0")
        for key in ("?", "r", "Escape", "e", "Tab", "Tab", "r", "Escape", "a", "r"):
            page.keyboard.press(key)
        assert page.evaluate("sent") == ["accept"]


def test_undo_keeps_the_place_in_the_list(machine, page):
    for text in ("One.", "Two.", "Three."):
        machine.remember(text)
    with running_viewer(machine) as link:
        page.goto(link("memories"))
        page.keyboard.type("jj")
        press(page, "f")
        assert listed(page) == ["Three.", "One."]
        press(page, "u")
        assert page.locator("li:focus a").all_inner_texts() == ["Two."]


def test_the_overview_shows_the_last_logged_error_as_text(machine):
    machine.zm("status")
    with machine.paths.log_file.open("a") as log:
        log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')},000 ERROR Backing up <b>failed</b>\n")
    with running_viewer(machine) as link:
        assert "Backing up &lt;b&gt;failed" in httpx.get(link(""), trust_env=False, timeout=60).text
