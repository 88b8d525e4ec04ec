"""`zm ui`, in a real browser."""

import time

import httpx
from playwright.sync_api import expect

from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript
from support.viewer import form_for, listed, press, running_viewer

MARKUP = "</textarea><img src=x onerror=\"document.title='hit'\"><script>document.title='hit'</script> {{ 7 * 7 }}"


def test_it_needs_its_token_and_its_own_host_and_origin(machine):
    memory_id = machine.remember("Carts expire after a day.")
    with running_viewer(machine) as link, httpx.Client(trust_env=False, timeout=60) as http:
        form, origin = {"action": "forget", **form_for(link, memory_id)}, link().partition("/?")[0]
        for path in ("", "memories", f"memory?id={memory_id}", "sessions", "session", "review", "other"):
            for url in (f"{origin}/{path}", link(path)[:-1], link(path) + "é"):
                assert http.get(url).status_code == http.post(url, data=form).status_code == 403
        for headers in ({"Host": "rebound.example"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
            assert http.post(link("memories"), data=form, headers=headers).status_code == 403
        assert machine.recalled("carts") and not http.get(link()).cookies
        assert http.get(link("memories?page=99999999999999999999&kind=%00&q=%22*(")).is_success
        assert [http.get(link(path)).status_code for path in ("memory?id=x", "session?id=x", "x")] == [400, 400, 404]
        assert http.post(link("memories"), data=form, headers={"Origin": origin}).status_code == 303
        assert machine.recalled("carts") == []


def test_an_empty_home_says_what_to_do_on_every_page(machine, page):
    with running_viewer(machine) as link:
        page.goto(link())
        expect(page.locator("main")).to_contain_text("zm install")
        for key, said in (("2", "Nothing is remembered yet"), ("3", "zm doctor"), ("4", "Nothing awaits review")):
            press(page, key)
            expect(page.locator(".empty")).to_contain_text(said)
        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_memories_are_found_and_corrected_by_keyboard(machine, page):
    blog = machine.repository("blog")
    machine.remember("Posts are Markdown.", "--kind", "convention", cwd=blog)
    machine.remember("I like tabs.", "--scope", "personal")
    rival = machine.remember("Baskets last a week.")
    with McpClient(machine, "editor") as agent:
        agent.call("remember", content="Carts expire after a day.")
    with running_viewer(machine) as link:
        for label, option, found in [
            ("Kind", "convention", "Posts are Markdown."),
            ("Scope", "personal", "I like tabs."),
            ("Client", "editor", "Carts expire after a day."),
        ]:
            page.goto(link("memories"))
            page.locator("[role=search]").get_by_role("combobox", name=label).select_option(label=option)
            page.get_by_role("button", name="Show").click()
            expect(page.locator(".list a.said")).to_have_text([found])

        page.goto(link("memories"))
        page.keyboard.type("/carts")
        press(page, "Enter")
        page.keyboard.press("j")
        press(page, "p")
        assert machine.json("recall", "carts")["memories"][0]["pinned"]
        press(page, "f")
        assert listed(page) == machine.recalled("carts") == []
        press(page, "u")
        page.keyboard.press("j")
        press(page, "Enter")
        page.keyboard.press("e")
        page.get_by_label("Text").fill("Carts expire\nafter two days.")
        press(page, "Control+Enter")
        assert machine.recalled("carts") == ["Carts expire\nafter two days."]
        expect(page.locator(".history li")).to_contain_text(["two days", "after a day"])

        page.get_by_text("Supersede", exact=True).click()
        for sought in (rival, "baskets"):
            page.get_by_label("Find the memory").fill(sought)
            press(page, "Enter")
            expect(page.locator(".editor a.said")).to_have_text(["Baskets last a week."])
        page.get_by_role("button", name="This replaces it").click()
        expect(page.locator(".history li")).to_have_count(3)
        assert machine.recalled("carts") == []
        page.goto(link("memories?state=retired&q=two+days"))
        page.get_by_role("button", name="Restore").click()
        expect(page.get_by_role("status")).to_contain_text("Restored")
        assert machine.recalled("carts") == ["Carts expire\nafter two days."]


def test_a_session_shows_exactly_what_was_injected_and_why(installed, page):
    installed.zm("capture", "on")
    installed.remember("Prices are integer cents.", "--pin")
    transcript, prompt = ClaudeTranscript(installed, "s1"), "Why does the refund webhook handler run twice?"
    given = [installed.hook("claude", "SessionStart").for_model]
    webhooks = installed.remember("The refund webhook handler must be idempotent.")
    given.append(installed.hook("claude", "UserPromptSubmit", prompt=prompt).for_model)
    transcript.say(prompt)
    installed.zm("sync")
    given.append(installed.hook("claude", "SessionStart", source="compact").for_model)
    with running_viewer(installed) as link:
        page.goto(link("sessions"))
        page.get_by_role("link", name=prompt).click()
        expect(page.locator(".timeline > li:not(.day)")).to_contain_text(
            ["Pinned.", prompt, "Scored", "was compacted", "HAND-OFF"]
        )
        assert page.locator("pre").all_text_contents() == given
        page.goto(link(f"memory?id={webhooks}"))
        expect(page.locator("main")).to_contain_text("Shown in 1 session")
        page.goto(link())
        expect(page.locator("svg rect title")).to_contain_text(["Claude Code"])

        installed.zm("forget", "--erase", webhooks)
        page.goto(link("session?client=claude&id=s1"))
        expect(page.locator("main")).to_contain_text("no longer here")
        assert b"idempotent" not in installed.stored_bytes()


def test_without_capture_no_briefing_is_kept_and_the_switch_gives_consent(installed, page):
    installed.remember("Prices are integer cents.")
    installed.hook("claude", "SessionStart")
    with running_viewer(installed) as link:
        page.goto(link("session?client=claude&id=s1"))
        expect(page.locator(".injection")).to_contain_text("Prices are integer cents.")
        assert installed.rows("SELECT text FROM deliveries") == [(None,)]
        page.goto(link())
        # With the clock stopped, the second click follows the first at once on any machine.
        page.clock.set_fixed_time(time.time())
        for is_on in (True, False):
            page.get_by_role("switch", name="Capture in shop").click()
            expect(page.get_by_role("switch")).to_be_checked(checked=is_on)
            assert installed.json("capture", "status")["capture"] == is_on
        (installed.project / ".zero-memory-ignore").touch()
        page.goto(link("memories"))
        assert listed(page) == []


def test_review_goes_by_keyboard(capturing, page):
    transcript = ClaudeTranscript(capturing).say("Fix the flaky test.", "I will add a sleep.")
    transcript.say("No, don't add a sleep, use the fake clock instead.", "Done, with a global.")
    transcript.say("No, don't use a global, pass the clock in instead.")
    with McpClient(capturing) as agent:
        agent.call("challenge", memory_id=capturing.remember("Staging is on Fridays."), reason="It was on Monday.")
    capturing.zm("sync")
    with running_viewer(capturing) as link:
        page.goto(link("review"))
        assert len(listed(page)) == 3 and "It was on Monday." in page.inner_text("main")
        for key in ("r", "u", "r"):
            press(page, key)
        page.keyboard.press("e")
        page.locator("textarea:focus").fill("Use the fake clock.")
        press(page, "Control+Enter")
        press(page, "a")
        expect(page.locator(".empty")).to_contain_text("Nothing awaits review")
    found = capturing.json("recall", "clock staging")["memories"]
    assert {(each["content"], each["disputed"]) for each in found} == {
        ("Use the fake clock.", False),
        ("Staging is on Fridays.", False),
    }


def test_markup_is_shown_as_text_everywhere(machine, page):
    machine.project = machine.repository("<b>shop")
    machine.install("claude").zm("capture", "on")
    with McpClient(machine, "<i>agent") as agent:
        memory_id = agent.call("remember", content=MARKUP, paths=["<u>.py"], cues=[MARKUP])["memory_id"]
        agent.call("challenge", memory_id=memory_id, reason=MARKUP)
    machine.hook("claude", "SessionStart", session='"><img src=x>')
    ClaudeTranscript(machine, "s2", branch="<s>branch").say(MARKUP, MARKUP)
    machine.zm("sync")
    with running_viewer(machine) as link:
        pages = ("memories", f"memory?id={memory_id}", "review", "sessions", "session?client=claude&id=s2")
        for path in (
            *pages,
            "session?client=claude&id=%22%3E%3Cimg+src%3Dx%3E",
            "memories?q=%22%3E%3Cimg+src%3Dx%3E",
            "",
        ):
            page.goto(link(path))
            assert (MARKUP in page.inner_text("main")) == bool(path)
            assert page.locator("main :is(img, script, i, u, s)").count() == 0 and page.title() != "hit"
        assert "<b>shop" in page.inner_text("table")
