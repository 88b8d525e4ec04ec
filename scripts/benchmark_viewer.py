"""How long the viewer's pages take at 10,000 memories and 100,000 turns, against a hundredth of that, in one run.

Run with the Python of `scripts/test --set-up-only`: .venv/bin/python scripts/benchmark_viewer.py
"""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import httpx

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.machine import Machine
from support.viewer import running_viewer
from synthetic_history import Writer
from zm.memory.drafts import Draft, digest_of, memory_from
from zm.store.local.store import Store
from zm.store.records import Batch, Delivery, NewMemory, Session, Turn, Work

TURNS_PER_SESSION = 40
ROUNDS = 15


def fill(machine, memory_count):
    """Returns a memory's id. There is no model, so nothing is being embedded while pages are timed."""
    project_id, writer = machine.json("status")["project"]["id"], Writer(seed=1)
    machine.zm("daemon", "stop")
    memories = []
    for number in range(memory_count):
        paths = [f"module_{number}.py"] if number % 10 == 0 else []
        for path in paths:
            (machine.project / path).write_text(writer.prose(2000).replace(". ", ".\n"))
        draft = Draft(writer.memory(number), "claude", project_id, paths=paths, checkout=str(machine.project))
        memories.append(memory_from(draft))
    with closing(Store(machine.paths.store_file)) as store:
        store.memories.save([NewMemory(each, digest_of(each.content), None) for each in memories])
        for number in range(memory_count * 10 // TURNS_PER_SESSION):
            at = time.time() - number * 1800
            session = Session("claude", f"s{number}", project_id, str(machine.project), f"t{number}", at, at)
            turns = [
                Turn(
                    f"{number} {place}",
                    *session.key,
                    project_id,
                    place,
                    at,
                    ("user", "assistant")[place % 2],
                    writer.prose(300),
                )
                for place in range(TURNS_PER_SESSION)
            ]
            store.conversations.append(Batch(None, turns, work=[Work(*session.key, project_id, "main", at)]))
            for kind, count, size in [("session-start", 30, 6000)] + [("prompt", 1, 300)] * 10:
                shown = tuple(each.id for each in writer.random.sample(memories, count))
                store.sessions.save(session, Delivery(kind, at, size // 4, shown, text=writer.prose(size, 0.1)))
    machine.zm("sync")
    return memories[0].id


def main():
    with ExitStack() as stack:
        scratch, links = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for size in (100, 10_000):
            machine = stack.enter_context(closing(Machine(scratch / str(size))))
            links.append((fill(machine, size), stack.enter_context(running_viewer(machine))))
        http = stack.enter_context(httpx.Client(trust_env=False, timeout=60))
        for page in (
            "",
            "memories",
            "memories?q=class+attribute",
            "memory?id={}",
            "sessions",
            "session?client=claude&id=s1",
            "review",
        ):
            rounds = [
                [http.get(link(page.format(memory_id))).raise_for_status().elapsed for memory_id, link in links]
                for _ in range(ROUNDS)
            ]
            small, large = (
                statistics.median(each.total_seconds() * 1000 for each in times) for times in zip(*rounds, strict=True)
            )
            print(f"/{page:<30}{large:6.0f} ms, {large / small:.1f}x the small store's")


if __name__ == "__main__":
    main()
