"""Which session a hand-off is about, and what it says."""

import time

from support.transcripts import ClaudeTranscript, CodexRollout

HOUR = 3600


def ago(hours):
    return {"at": time.time() - hours * HOUR}


def brief(machine, **options):
    machine.zm("backfill")
    return machine.zm("brief", **options)


def test_it_says_what_failed_why_it_stopped_and_how_the_checkout_stands(shop):
    (shop.project / "refunds.py").touch()
    transcript = ClaudeTranscript(shop).say("Add partial refunds. Never touch migrations/0001.", "A or B?")
    transcript.say("the second one, but keep it small").edit("ledger.py")
    transcript.run("git commit -am 'Add the ledger'", "[main 1a2b3c4] Add the ledger\n 1 file changed")
    transcript.edit("refunds.py").run("pytest tests", "collected 3\nFAILED tests/a.py::test_split - off by one", 1)
    transcript.run("git diff")
    limit = {"model": "<synthetic>", "content": "You've hit your limit"}
    transcript.append(transcript.record("assistant", message=limit, isApiErrorMessage=True))
    assert (
        "- It began with: Add partial refunds. Never touch migrations/0001.\n"
        "- The agent then asked: A or B?\n"
        "- Last request: the second one, but keep it small\n"
        "- It got no answer.\n"
        "- Files edited: refunds.py, ledger.py\n"
        "- Commits, latest first: 1a2b3c4 Add the ledger\n"
        "- Still failing: pytest tests\n  FAILED tests/a.py::test_split - off by one\n"
        "- It stopped at a usage limit: You've hit your limit\n"
        "- Checkout now, uncommitted changes in: refunds.py\n"
        f"- Session {transcript.session[:8]}; "
    ) in brief(shop)
    assert [each["id"] for each in shop.json("brief")["sessions"]] == [transcript.session]

    transcript.say("continue").run("pytest tests/a.py -q").say("Thanks!", "All is well.")
    assert not any(each in brief(shop) for each in ("Still failing", "usage limit", "no answer"))


def test_only_the_projects_own_commits_count(shop):
    transcript = ClaudeTranscript(shop).say("Try it out.", "Done.")
    transcript.run("cd /tmp/try && git init && git commit -m init", "[main (root-commit) 0a0a0a0] init")
    transcript.run("cat log.txt", "[main 0b0b0b0] Old").run("git commit -qm Hidden; echo done")
    transcript.run("git commit -qm 'Quiet one'").run("git commit -m Typo", "[main 1111111] Typo")
    transcript.run("git commit --amend -m Mended", "[main 2222222] Mended")
    assert "- Commits, latest first: 2222222 Mended; Quiet one\n" in brief(shop)


def test_a_long_plan_keeps_its_steps_and_the_first_briefing_stays_small(shop):
    steps = "".join(f"### {n}. Step {n}\n{'Words. ' * 60}\n```\n{'code ' * 200}\n```\n" for n in range(1, 10))
    transcript = ClaudeTranscript(shop).say(f"Implement the following plan:\n\n# Refunds\n\nLedgers drift.\n{steps}")
    for number in range(20):
        transcript.say(f"Request {number}. {'More. ' * 900}", "Answer. " * 900).edit(f"{'deep/' * 9}{number}.py")
    text = brief(shop)
    assert all(f"{n}. Step {n}" in text for n in range(1, 10)) and "Ledgers drift." in text and len(text) < 4000


def test_a_side_question_or_a_script_does_not_hide_the_work(shop):
    ClaudeTranscript(shop).say("Migrate the cart.", **ago(3)).edit("cart.py", **ago(3)).say("ok", "Half.", **ago(3))
    ClaudeTranscript(shop).say("Explain the linter setting.", "It bans unused imports.", **ago(2))
    text = brief(shop)
    assert "Last request: Migrate the cart." in text and "Since then, in Claude Code: Explain the linter" in text
    for _ in range(15):
        CodexRollout(shop, source="exec").say("Write a commit message.", "fix: cart", **ago(1))
    assert "Last request: Migrate the cart." in brief(shop) and "commit message" not in brief(shop)


def test_unfinished_work_outlasts_a_finished_errand_but_not_its_own_continuation(shop):
    ClaudeTranscript(shop).edit("cart.py", **ago(3)).say("Migrate the cart to the tax service.", **ago(3))
    errand = ClaudeTranscript(shop).say("Fix the typo in the README.", **ago(2)).edit("README", **ago(2))
    errand.run("git commit -am Typo", "[main 1a2b3c4] Typo", **ago(2)).say("ok", "Fixed.", **ago(2))
    assert "Last request: Migrate the cart" in brief(shop)

    sequel = ClaudeTranscript(shop).say("Finish what is left.", **ago(1)).edit("cart.py", **ago(1))
    sequel.run("git commit -am Cart", "[main 4d5e6f7] Cart", **ago(1)).say("ok", "Finished.", **ago(1))
    assert "Last request: Finish what is left." in brief(shop) and "Migrate" not in brief(shop)


def test_work_that_was_left_days_ago_gives_way(shop):
    ClaudeTranscript(shop).say("Migrate the cart.", **ago(100))
    ClaudeTranscript(shop).say("Explain the linter setting.", "It bans unused imports.")
    assert "Migrate" not in brief(shop)


def test_it_comes_wherever_either_client_was_started(shop):
    above, inner = shop.root / "code", shop.repository("code/blog")
    (inner / "posts").mkdir()
    ClaudeTranscript(shop, cwd=above).say("Add tags to posts.", **ago(2)).edit("blog/tags.py", **ago(2))
    assert "- Files edited: tags.py" in brief(shop, cwd=inner / "posts")
    assert len(shop.json("blame", "tags.py", cwd=inner)["sessions"]) == 1
    assert "HAND-OFF" not in brief(shop, cwd=shop.repository("code/other"))

    ClaudeTranscript(shop, cwd=inner / "posts").say("Add a feed.").edit("feed.py")
    text = brief(shop, cwd=above)
    assert "Last request: Add a feed." in text and f"- Its checkout: {inner}" in text and "posts/feed.py" in text
    (inner / ".zero-memory-ignore").touch()
    assert "feed" not in brief(shop, cwd=above)


def test_work_in_another_worktree_is_named_with_its_state(shop):
    worktree = shop.root / "side"
    shop.git("worktree", "add", "-q", "-b", "side", worktree)
    (worktree / "feed.py").touch()
    ClaudeTranscript(shop, cwd=worktree, branch="side").say("Add a feed.").edit("feed.py")
    assert f"- Its checkout: {worktree}\n- Checkout now, uncommitted changes in: feed.py" in brief(shop)


def test_erasing_a_session_empties_its_hand_off_in_what_others_were_told(shop):
    shop.install("claude")
    erased = ClaudeTranscript(shop).say("Add it.").run("git commit -F m", "[main 1a2b3c4] Feed the quokka")
    erased.run("make test", "error: the wombat is missing", 2)
    shop.zm("sync")
    told = shop.hook("claude", "SessionStart", "reader").for_model
    assert "quokka" in told and "wombat" in told
    shop.zm("forget", "--erase", "--session", erased.session)
    assert b"quokka" not in shop.stored_bytes() and b"wombat" not in shop.stored_bytes()
