"""A daily user's week, on the real Claude Code and Codex."""

import json

from support.real_clients import TYPED, call, drive

MONGO, DEPLOY = "Orders are stored in MongoDB.", "Deploy by pushing to the prod branch."


def test_a_week(new_machine):
    old, new = new_machine().install(), new_machine().install()
    for machine in (old, new):
        machine.git("remote", "add", "origin", "https://example.com/me/shop.git")
    old.zm("capture", "on")
    deploying = old.remember(DEPLOY)

    old.git("switch", "-qc", "trial")
    steps = [{"write": {"path": "db.py", "content": "mongo\n"}}, call("remember", content=MONGO, kind="decision")]
    drive(old, "claude", "Try MongoDB for the orders.", steps, variables=TYPED)
    old.git("add", "-A")
    old.git("commit", "-qm", "Try another database")
    old.git("switch", "-q", "main")
    old.git("branch", "-qD", "trial")
    told = drive(old, "codex", "What is the state of things?").first
    assert "DELETED unmerged" in next(line for line in told.splitlines() if MONGO in line)
    old.zm("review", "--reject", old.json("review")["abandoned"][0]["id"])

    assert DEPLOY in drive(old, "claude", "Plan partial refunds, without a new table.", variables=TYPED).first
    old.zm("amend", deploying, "Deploy from a signed tag.")
    limit = [{"refuse": {"type": "rate_limit_error"}, "status": 429}]
    told = drive(old, "claude", "Now write the refund endpoint.", limit, resume=True, variables=TYPED, status=1).first
    assert told.count(f"[replaced] {DEPLOY}") == 1

    new.zm("import", "-", stdin=old.zm("export", "--all"))
    told = drive(new, "codex", "Carry on.").first
    for carried in ("without a new table", "write the refund endpoint", "at a usage limit", "from a signed tag"):
        assert carried in told
    assert MONGO not in told and DEPLOY not in told and not new.json("status")["project"]["capture"]


def test_the_receipt_is_near_what_the_request_grew_by(new_machine):
    bare, installed = new_machine(), new_machine().install("claude")
    installed.remember(DEPLOY)
    sizes = [
        len(json.dumps(drive(each, "claude", "Hello there").bodies[0], separators=",:")) for each in (bare, installed)
    ]
    assert 0.75 < installed.json("receipt")["tokens_injected"] * 4 / (sizes[1] - sizes[0]) < 1.25
