"""Adding, changing, restoring and erasing memories in the viewer."""

from datetime import date, timedelta

from playwright.sync_api import expect

from support.machine import Machine
from support.team_server import TeamServer, unique
from support.transcripts import ClaudeTranscript
from support.viewer import click, listed, press, running_viewer

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def button(page, name):
    return page.get_by_role("button", name=name)


def test_a_memory_is_added_changed_and_erased(machine, page):
    (machine.project / "carts.py").write_text("DAYS = 1\n")
    machine.zm("status")
    last_day = str(date.today() + timedelta(9))
    with running_viewer(machine) as link:
        page.goto(link("memories"))
        page.keyboard.press("n")
        page.get_by_label("Text").fill(f"Carts expire, says {SECRET}.")
        page.get_by_label("Cues").fill("empty basket\nlost items")
        press(page, "Control+Enter")
        expect(page.get_by_role("status")).to_contain_text("looked like a secret")
        click(page, page.locator(".list a.said"))
        page.keyboard.press("e")
        page.get_by_label("Paths").fill("carts.py\nnowhere.py")
        page.get_by_label("Cues").fill("lost items")
        page.get_by_label("Last day").fill(last_day)
        click(page, button(page, "Save"))
        expect(page.get_by_role("status")).to_contain_text("no file or folder matches nowhere.py")
        expect(page.locator("article .meta")).to_contain_text(f"until {last_day}")
        (saved,) = machine.json("list")["memories"]
        assert (saved["paths"], saved["cues"]) == (["carts.py", "nowhere.py"], ["lost items"])
        assert machine.recalled("empty basket") == []
        page.keyboard.press("e")
        page.get_by_label("Text").fill(f"Carts never expire, says {SECRET}.")
        page.get_by_label("Last day").fill("")
        page.get_by_label("Holds for").select_option("personal")
        click(page, button(page, "Save"))
        expect(page.get_by_role("status")).to_contain_text("looked like a secret")
        (saved,) = machine.json("list")["memories"]
        assert saved["scope"] == "personal" and "until" not in saved
        page.get_by_text("Erase…").click()
        click(page, button(page, "Erase for good"))
        expect(page.get_by_role("status")).to_contain_text("Erased 2 memories")
    assert b"expire, says" not in machine.stored_bytes()


def test_the_chosen_project_holds_on_every_page(capturing, page):
    blog = capturing.repository("blog")
    capturing.zm("capture", "on", cwd=blog)
    capturing.remember("I like tabs.", "--scope", "personal")
    for folder, thing in ((capturing.project, "sleep"), (blog, "global")):
        capturing.remember(f"About {folder.name}.", cwd=folder)
        transcript = ClaudeTranscript(capturing, cwd=folder).say(f"Fix the {folder.name}.", f"I will add a {thing}.")
        transcript.say(f"No, don't add a {thing}, use the fake clock instead.")
    with running_viewer(capturing) as link:
        page.goto(link("review"))
        assert len(listed(page)) == 2
        page.get_by_role("combobox", name="Project").select_option(label="blog")
        click(page, button(page, "Switch"))
        assert len(listed(page)) == 1 and "global" in listed(page)[0]
        press(page, "a")
        click(page, page.get_by_role("status").get_by_role("link"))
        expect(page.locator(".saying")).to_contain_text("I will add a global. You: No, don't add a global")
        click(page, page.get_by_role("link", name="In the session"))
        expect(page.locator("li:focus")).to_contain_text("No, don't add a global")
        press(page, "3")
        assert listed(page) == ["Fix the blog."]
        press(page, "2")
        assert listed(page)[1:] == ["About blog.", "I like tabs."]
        press(page, "1")
        assert page.locator(".figure").all_inner_texts()[:2] == ["3", "1"]


def test_a_restored_version_replaces_the_present_one(machine, page):
    old = machine.remember("Carts expire after a day.")
    machine.zm("amend", machine.json("amend", old, "Carts expire after two days.")["memory_id"], "Carts expire never.")
    with running_viewer(machine) as link:
        page.goto(link("memories?state=retired&q=after+a+day"))
        click(page, page.locator("li", has_text="after a day").get_by_role("button", name="Restore"))
        expect(page.get_by_role("status")).to_contain_text("takes the place of Carts expire never.")
        assert machine.recalled("carts") == ["Carts expire after a day."]
        press(page, "u")
        assert machine.recalled("carts") == ["Carts expire never."]


def test_an_edit_conflict_shows_the_present_text_and_keeps_mine(machine, page):
    old = machine.remember("Carts expire after a day.")
    with running_viewer(machine) as link:
        page.goto(link(f"memory?id={old}"))
        machine.zm("amend", old, "Carts expire after two days.")
        page.keyboard.press("e")
        page.get_by_label("Text").fill("Carts expire after a week.")
        press(page, "Control+Enter")
        expect(page.locator(".large")).to_have_text("Carts expire after two days.")
        click(page, button(page, "Try again"))
    assert machine.recalled("carts") == ["Carts expire after a week."]


def test_an_edit_of_a_memory_file_is_written_and_undone(machine, page):
    machine.zm("init", "--storage", "local")
    memory_id = machine.remember("Carts expire after a day.", "--scope", "team")

    def files():
        return "".join(each.read_text() for each in machine.project.glob(".zero-memory/memories/*.md"))

    with running_viewer(machine) as link:
        page.goto(link(f"memory?id={memory_id}"))
        page.keyboard.press("e")
        page.get_by_label("Text").fill("Carts expire after a week.")
        press(page, "Control+Enter")
        assert "a week" in files() and "a day" not in files()
        press(page, "u")
        assert "a day" in files() and "a week" not in files()


def test_a_team_memory_is_shared_edited_and_only_its_authors_to_erase(capturing, page, tmp_path):
    with TeamServer(Machine(tmp_path / "server")) as server:
        roles = {unique("acme"): "writer"}
        ann, bob = server.user("ann", **roles), server.user("bob", **roles)
        ann.sign_in_on(capturing)
        bobs = bob.remember("Deploys go out on Fridays.", scope="team")
        ClaudeTranscript(capturing).say("Fix it.", "A sleep.").say("No, don't add a sleep, use the clock instead.")
        own = capturing.remember("Carts expire after a day.")
        capturing.zm("sync")
        with running_viewer(capturing) as link:
            page.goto(link(f"memory?id={own}"))
            page.keyboard.press("e")
            page.get_by_label("Holds for").select_option("team")
            click(page, button(page, "Save"))
            page.goto(link(f"memory?id={bobs}"))
            expect(page.locator("article")).to_contain_text(f"by {bob.name}")
            page.get_by_text("Erase…").click()
            click(page, button(page, "Erase for good"))
            expect(page.get_by_role("alert")).to_contain_text("Only its author")
            page.goto(link(f"memory?id={bobs}"))
            page.keyboard.press("e")
            page.get_by_label("Text").fill("Deploys go out on Mondays.")
            press(page, "Control+Enter")
            capturing.zm("sync")
            assert bob.recalled("carts deploys") and bob.recalled("deploys") == ["Deploys go out on Mondays."]
            assert bob.recalled("carts") == ["Carts expire after a day."]
            press(page, "u")
            page.goto(link("review"))
            for key in "au":
                press(page, key)
                capturing.zm("sync")
            page.reload()
            assert len(listed(page)) == 1 and ann.recalled("clock") == []
            assert bob.recalled("deploys") == ["Deploys go out on Fridays."]
