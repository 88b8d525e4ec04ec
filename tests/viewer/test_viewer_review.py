"""Review, with a real pointer."""

import time
from contextlib import closing
from dataclasses import replace

from playwright.sync_api import expect

from support.mcp_client import McpClient
from support.viewer import click, listed, press, running_viewer
from zm.memory.drafts import Draft, digest_of, memory_from
from zm.store.local.store import Store
from zm.store.records import NewMemory


def plant(machine, texts, **fields):
    project_id = machine.json("status")["project"]["id"]
    machine.zm("daemon", "stop")
    memories = [replace(memory_from(Draft(text, "claude", project_id)), **fields) for text in texts]
    with closing(Store(machine.paths.store_file)) as store:
        store.memories.save([NewMemory(each, digest_of(each.content), None) for each in memories])


def states(machine):
    return dict(machine.rows("SELECT state, count(*) FROM memories GROUP BY 1"))


def middle_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_fifty_candidates_are_decided_and_any_is_undone_after_a_restart(machine, page):
    plant(machine, [f"Guess {number}." for number in range(50)], state="candidate")
    with running_viewer(machine) as link:
        page.goto(link("review"))
        page.mouse.click(*middle_of(page.locator("summary").nth(2)), delay=80)
        expect(page.locator("textarea:visible")).to_have_value("Guess 47.")
        page.reload()

        # With the clock stopped, the second click is as quick on a slow machine.
        accept, now = middle_of(page.get_by_role("button", name="Accept").first), time.time()
        page.clock.set_fixed_time(now)
        with page.expect_navigation():
            page.mouse.click(*accept)
        page.clock.set_fixed_time(now + 0.25)
        page.evaluate("sent = 0; addEventListener('submit', () => sent++)")
        page.mouse.click(*accept)
        assert page.evaluate("sent") == 0
        expect(page.get_by_role("status")).to_contain_text("Accepted: Guess 49.")
        for number in range(1, 10):
            page.clock.set_fixed_time(now + number)
            with page.expect_navigation():
                page.mouse.click(*accept)
        for _ in range(40):
            press(page, "r")
        assert states(machine) == {"current": 10, "rejected": 40}

        machine.zm("daemon", "stop")
        for text in ("Guess 49.", "Guess 20."):
            click(page, page.locator(".decided li", has_text=text).get_by_role("button", name="Undo"))
        assert listed(page) == ["Guess 49.", "Guess 20."]


def test_of_two_rivals_the_one_that_holds_retires_the_other(machine, page):
    older, newer = machine.remember("Deploy on Fridays."), machine.remember("Deploy on Mondays.")
    with McpClient(machine) as agent:
        agent.call("link", src=newer, dst=older, type="contradicts")

    def briefed():
        return {each["content"]: each["disputed"] for each in machine.json("list")["memories"]}

    with running_viewer(machine) as link:
        page.goto(link("review"))
        click(page, page.get_by_role("button", name="It holds").last)
        assert briefed() == {"Deploy on Fridays.": False}
        press(page, "u")
        assert briefed() == {"Deploy on Fridays.": True, "Deploy on Mondays.": True}
        press(page, "b")
        assert briefed() == {"Deploy on Fridays.": False, "Deploy on Mondays.": False}
        press(page, "u")
    assert f"zm forget {newer}" in machine.zm("review", "--accept", older)


def test_an_older_tab_decides_nothing_and_a_rejected_candidate_returns_to_review(machine, page):
    plant(machine, ["A guess."], state="candidate")
    with running_viewer(machine) as link:
        older = page.context.browser.new_page()
        for tab in (older, page):
            tab.goto(link("review"))
        click(page, page.get_by_role("button", name="Reject"))
        click(older, older.get_by_role("button", name="Accept"))
        expect(older.get_by_role("alert")).to_contain_text("This memory has changed")
        assert states(machine) == {"rejected": 1}
        page.goto(link("memories?state=retired"))
        click(page, page.get_by_role("button", name="Restore"))
        click(page, page.get_by_role("status").get_by_role("link", name="Review"))
        assert listed(page) == ["A guess."]


def test_old_tasks_and_deleted_branches_are_decided_and_undone(machine, page):
    plant(machine, ["Renew the certificate."], kind="task", created_at=time.time() - 200 * 86400)
    plant(machine, ["Orders are in MongoDB."], branch="mongo", branch_state="deleted")
    with running_viewer(machine) as link:
        page.goto(link("review"))
        waiting = listed(page)
        assert page.locator("h2.section").all_inner_texts() == ["From deleted branches 1", "Old tasks 1"]
        for key in "ar":
            for _ in waiting:
                press(page, key)
            assert listed(page) == []
            for _ in waiting:
                click(page, page.locator(".decided button").first)
            assert listed(page) == waiting
