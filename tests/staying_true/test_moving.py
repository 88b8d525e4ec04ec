"""A new laptop with no server, and folders or remotes that have changed."""

import shutil

import pytest

from support.transcripts import ClaudeTranscript

REMOTE = "https://example.com/me/shop.git"
CENTS = "Prices are integer cents."


def fill(machine):
    machine.zm("capture", "on")
    ClaudeTranscript(machine, branch="refunds").say("Move the pelican exporter.", "Half done.").run(
        "make", "No rule", 2
    )
    rule = machine.remember(CENTS, "--cue", "money", "--until", "2099-01-01")
    machine.zm("rules", "promote", rule)
    machine.zm("forget", machine.remember("Jobs run on Celery."))
    machine.zm("amend", machine.remember("I like spaces.", "--scope", "personal"), "I like tabs.")
    machine.zm("sync")


def exported(machine, text=None):
    file = machine.root / "all.jsonl"
    file.write_text(text or machine.zm("export", "--all"))
    return file


def test_everything_moves_merges_and_comes_twice_without_harm(new_machine):
    old, new = new_machine(), new_machine()
    old.git("remote", "add", "origin", REMOTE)
    new.git("remote", "add", "origin", "git@example.com:me/shop")
    fill(old)
    old.remember("The wombat is secret.", cwd=(ignored := old.repository("secret")))
    (ignored / ".zero-memory-ignore").touch()
    new.remember("Mail goes by Postmark.")
    text = old.zm("export", "--all")
    first = new.json("import", "-", stdin="\ufeff" + text.replace("\n", "\r\n\r\n"))
    again = new.json("import", exported(new, text))
    assert [(each["imported"], each["turns"]) for each in (first, again)] == [(2, 2), (0, 0)] and "wombat" not in text
    briefing = new.zm("brief")
    for held in (f"[until 2099-01-01] {CENTS}", "I like tabs.", "Postmark", "on branch refunds", "Still failing: make"):
        assert held in briefing
    assert "Celery" not in briefing and "spaces" not in briefing and not new.json("status")["project"]["capture"]
    old.zm("forget", old.json("recall", "cents")["memories"][0]["id"])
    new.zm("import", exported(old))
    assert new.recalled("cents") == []


def test_what_was_erased_here_does_not_return(machine):
    fill(machine)
    file = exported(machine)
    machine.zm("forget", "--erase", machine.json("recall", "cents")["memories"][0]["id"])
    machine.zm("forget", "--erase", "--session", machine.json("sessions")["sessions"][0]["id"])
    result = machine.json("import", file)
    assert (result["imported"], result["turns"], machine.json("sessions")["sessions"]) == (0, 0, [])


def test_a_damaged_or_newer_export_is_refused_whole(machine):
    fill(machine)
    text = machine.zm("export", "--all")
    machine.zm("uninstall", "--all", "--purge", "--yes")
    lines = text.splitlines(keepends=True)
    for damaged, said in (
        ("".join(lines[:-1]), "cut short"),
        (text[: len(text) // 2], "cannot be read"),
        ("".join(lines[1:]), "first line"),
        ("".join(lines[:3] + lines[4:]), "lost"),
        (text.replace("pelican", "toucan"), "changed"),
        (text.replace('"format": 1', '"format": 2'), "newer"),
    ):
        refusal = machine.refusal("import", exported(machine, damaged))
        assert "all.jsonl" in refusal and said in refusal
    assert machine.rows("SELECT count(*) FROM memories UNION SELECT count(*) FROM turns") == [(0,)]


def test_a_project_without_a_remote_is_joined_by_its_old_folder(new_machine):
    old, new = new_machine(), new_machine()
    fill(old)
    file = exported(old)
    shutil.rmtree(old.project)
    assert f"zm project adopt {old.project}" in new.zm("import", file)
    assert f"zm project adopt {old.project}" in new.zm("status")
    assert new.json("project", "adopt", old.project)["sessions"] == 1
    assert new.recalled("cents") == [CENTS] and "adopt" not in new.zm("status")
    assert new.json("import", file)["imported"] == 0 and len(new.rows("SELECT * FROM projects")) == 1


def test_the_transcripts_of_a_folder_that_is_gone_are_read(capturing):
    gone = capturing.root / "old place"
    for folder in (gone, gone / "src", capturing.root / "other"):
        ClaudeTranscript(capturing, cwd=folder).say(f"Work in {folder.name}.", at=1e9)
    assert "Nothing was recorded" in capturing.refusal("project", "adopt", capturing.root / "typo")
    assert "holds this project" in capturing.refusal("project", "adopt", capturing.root)
    capturing.zm("project", "adopt", gone)
    assert {each["title"] for each in capturing.json("sessions")["sessions"]} == {"Work in old place.", "Work in src."}


@pytest.mark.parametrize("name", ["upstream", REMOTE])
def test_a_fork_is_told_of_its_upstream_and_both_clones_then_share(machine, name):
    upstream = machine.repository("upstream", REMOTE)
    machine.remember(CENTS, cwd=upstream)
    machine.git("remote", "add", "origin", "https://example.com/fork/shop.git")
    machine.git("remote", "add", "upstream", REMOTE)
    assert "`zm project adopt upstream`" in machine.zm("status")
    machine.zm("project", "adopt", name)
    machine.remember("Mail goes by Postmark.", cwd=upstream)
    assert len(machine.json("list")["memories"]) == len(machine.json("list", cwd=upstream)["memories"]) == 2


def test_a_refused_project_is_not_adopted(machine):
    other = machine.repository("other")
    machine.remember(CENTS, cwd=other)
    (other / ".zero-memory-ignore").touch()
    assert "refused" in machine.refusal("project", "adopt", other) and machine.recalled("cents") == []
