"""Pictures of the viewer, over an invented month of work in a scratch home. The README's is overview-light.png.

.venv/bin/python scripts/screenshots.py DIR
"""

import random
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.browser import browser_page
from support.machine import Machine
from support.transcripts import ClaudeTranscript
from support.viewer import running_viewer
from zm.store.local.store import Store
from zm.store.records import Delivery, Session, Usage

MEMORIES = [
    ("decision", "Prices are integer cents; floats once put invoices a cent off."),
    ("convention", "Migrations are never edited once they are on main. Add a new one."),
    (
        "gotcha",
        "The payment sandbox rejects refunds in the first minute after a charge, so tests must advance its clock.",
    ),
    ("task", "Cover leap years in the refund window's tests."),
    ("fact", "Staging is rebuilt every night from an anonymised copy of production."),
]


def work_for_a_while(machine):
    """Returns the ids of the memories."""
    machine.git("remote", "add", "origin", "git@example.com:acme/shop.git")
    machine.install("claude", "codex").zm("capture", "on")
    (machine.project / "refunds.py").write_text("WINDOW_DAYS = 14\n")
    ids = [machine.remember(text, "--kind", kind) for kind, text in MEMORIES]
    old = machine.remember("Refunds are allowed for 14 days.", "--kind", "decision", "--path", "refunds.py")
    ids.append(
        machine.json("amend", old, "Refunds are allowed for 14 days after delivery, not after the order.")["memory_id"]
    )
    machine.zm("amend", ids[0], "--pin")
    machine.remember("Explain a change before making it.", "--kind", "preference", "--scope", "personal")
    machine.remember("Posts are Markdown files in content/.", cwd=machine.repository("blog", "example.com:acme/blog"))
    transcript = ClaudeTranscript(machine, "8f3a61c2", branch="refunds")
    machine.hook("claude", "SessionStart", transcript.session)
    machine.remember("Webhooks are retried five times, so every handler must be idempotent.", "--kind", "gotcha")
    for prompt, answer in [
        (
            "Why does the refund webhook handler run twice?",
            "Webhooks are retried, and the handler is not idempotent yet.",
        ),
        ("No, don't add a lock, use the event id as the key instead.", "Done: a repeated event id is now ignored."),
    ]:
        transcript.say(prompt)
        machine.hook("claude", "UserPromptSubmit", transcript.session, prompt=prompt)
        transcript.append(transcript.assistant(answer))
        time.sleep(1)
    machine.hook("claude", "PreCompact", transcript.session)
    machine.hook("claude", "SessionStart", transcript.session, source="compact")
    (machine.project / "refunds.py").write_text("def window(order): ...\n")
    machine.zm("sync")
    return ids


def invent_earlier_weeks(machine, ids):
    project_id, dice = machine.json("status")["project"]["id"], random.Random(4)
    machine.zm("daemon", "stop")
    with closing(Store(machine.paths.store_file)) as store:
        for number in range(130):
            at = time.time() - dice.uniform(0.1, 29.5) * 86400
            if time.localtime(at).tm_wday >= 5 and dice.random() < 0.8:
                continue
            client = dice.choice(["claude", "claude", "claude", "codex", "codex", "cursor"])
            session = Session(client, f"s{number}", project_id, str(machine.project), f"t{number}", at, at)
            store.sessions.save(session, Delivery("session-start", at, dice.randint(300, 900), tuple(ids[:4])))
            verdicts = [
                (each, place < 4, dice.random() < (0.25 if place < 4 else 0.04)) for place, each in enumerate(ids)
            ]
            store.journal.save_usage([Usage(*session.key, *verdict, at) for verdict in verdicts])


def main(folder):
    with tempfile.TemporaryDirectory() as scratch, closing(Machine(scratch).with_model()) as machine:
        ids = work_for_a_while(machine)
        invent_earlier_weeks(machine, ids)
        machine.zm("backup", "create")
        pages = ["", "memories", f"memory?id={ids[-1]}", "sessions", "session?client=claude&id=8f3a61c2", "review"]
        with running_viewer(machine) as link, browser_page(viewport={"width": 1180, "height": 760}) as page:
            for scheme in ("light", "dark"):
                page.emulate_media(color_scheme=scheme)
                for path in pages:
                    page.goto(link(path))
                    name = path.partition("?")[0] or "overview"
                    page.screenshot(path=folder / f"{name}-{scheme}.png", full_page=name != "sessions")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
