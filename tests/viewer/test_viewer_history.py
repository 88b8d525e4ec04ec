"""Finding, reading, resuming and erasing sessions in the viewer."""

import time
from datetime import date

import pytest
from playwright.sync_api import expect

from support.transcripts import ClaudeTranscript, CodexRollout
from support.viewer import click, listed, press, running_viewer
from zm.viewer.markdown import rendered

LONG_AGO = time.time() - 40 * 86400


def test_sessions_are_searched_and_open_at_the_matching_turn(capturing, page):
    long = ClaudeTranscript(capturing, branch="refunds")
    for number in range(70):
        long.say("Why is the wombat export slow?" if number == 60 else f"Step {number}.", f"Did {number}.")
    ClaudeTranscript(capturing).say("Tidy the cart.", "Tidy.", at=LONG_AGO).edit("src/cart.py", at=LONG_AGO)
    CodexRollout(capturing).say("Draw the logo.", "Drawn.")
    capturing.zm("backfill")
    with running_viewer(capturing) as link:
        for label, value, found in [
            ("Branch", "refunds", "Step 0."),
            ("Client", "Codex", "Draw the logo."),
            ("Edited file", "cart.py", "Tidy the cart."),
            ("To", str(date.fromtimestamp(LONG_AGO)), "Tidy the cart."),
            ("Search", long.session[:8], "Step 0."),
            ("Search", "wombat export", "Step 0."),
        ]:
            page.goto(link("sessions"))
            if label in ("Branch", "Client"):
                page.get_by_role("combobox", name=label).select_option(label=value)
            else:
                page.locator("main").get_by_label(label, exact=True).fill(value)
            click(page, page.get_by_role("button", name="Show"))
            assert listed(page) == [found], label
        click(page, page.get_by_role("link", name="Step 0."))
        expect(page.locator("li:focus")).to_contain_text("wombat")
        expect(page.locator("li:focus")).to_be_in_viewport()
        press(page, "h")
        expect(page.locator("#turn-1")).to_contain_text("Step 0.")
        page.goto(link("sessions?since=soon"))
        expect(page.locator(".note")).to_contain_text("soon")


def test_a_session_reads_like_the_conversation(installed, page):
    installed.zm("capture", "on")
    memory_id = installed.remember("Prices are floats.", "--pin")
    transcript = ClaudeTranscript(installed)
    installed.hook("claude", "SessionStart", transcript.session)
    transcript.say("Mend __init__.py.", "**Sure.** ![a](http://127.0.0.2:9/a.png)\n\n|a|\n|-:|\n|<i>b</i>|")
    transcript.append(*transcript.tool("ExitPlanMode", {"plan": "# Cents\n\n1. Use integers"}, "User has approved"))
    transcript.edit("prices.py").run("pytest", "1 failed", 1).run("git commit -am x", "[main 1a2b3c4] Use cents")
    installed.zm("sync")
    installed.zm("forget", memory_id)
    with running_viewer(installed) as link:
        for name in (transcript.session, transcript.session[:8]):
            page.goto(link(f"session?id={name}"))
            expect(page.locator(".timeline > li:not(.day)")).to_contain_text(
                ["forgotten", "__init__.py", "Sure.", "Use integers", "approved", "prices.py", "1a2b3c4 Use cents"]
            )
        expect(page.locator(".step details")).to_contain_text("pytest exit 1")
        assert page.locator(".markdown :is(strong, td, h1, li, img, i)").all_inner_texts() == [
            *("Sure.", "<i>b</i>", "Cents", "Use integers")
        ]
        page.get_by_text("Resume…").click()
        expect(page.get_by_text(f"zm resume {transcript.session[:8]} --in codex")).to_be_visible()


@pytest.mark.parametrize("text", ["[a](javascript:alert(1))", "[a](/memories)", "<a href=x>", "[a]: http://b", "&lt;"])
def test_markdown_makes_no_other_link_than_to_the_web_and_loses_no_text(text):
    assert rendered(text, "assistant").striptags() == text and "<a" not in rendered(text, "user")


def test_an_open_session_that_is_erased_stays_gone(installed, page):
    installed.zm("capture", "on")
    transcript = ClaudeTranscript(installed, "s1").say("Rename the wombat service.")
    installed.hook("claude", "SessionStart")
    with running_viewer(installed) as link:
        page.goto(link("session?id=s1"))
        expect(page.get_by_role("button", name="Erase for good")).to_be_hidden()
        page.get_by_text("Erase…").click()
        click(page, page.get_by_role("button", name="Erase for good"))
        expect(page.get_by_role("status")).to_contain_text("1 turn")
        transcript.append(transcript.assistant("The wombat has a new name.")).edit("wombat.py")
        for event in ("Stop", "SessionEnd"):
            installed.hook("claude", event)
        page.goto(link("sessions"))
        assert listed(page) == [] and b"wombat" not in installed.stored_bytes()
        transcript.say("Now the koala.", "Done.")
        page.goto(link("sessions"))
        assert listed(page) == ["Now the koala."]
