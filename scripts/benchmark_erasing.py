"""Times a scrub, an erasure and a restore on a large store, and the hooks that arrive during the scrub.

Run with the Python of `scripts/test --set-up-only`: .venv/bin/python scripts/benchmark_erasing.py
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.in_process import InProcess
from support.machine import Machine
from zm.store.records import COPIES_SCRUBBED, SCRUBBED, Batch, Turn

TEXT = "Dana Quokka is on sick leave until March."
TOKEN = "ghp_" + "Ab3dE6gH9jK2" * 3


def fill(machine: Machine, turns: int) -> str:
    """One turn in a hundred holds a secret and a quotation. Returns the id of the memory that they quote."""
    dice = random.Random(1)
    words = ["".join(dice.choices("etaoinshrdlu", k=dice.randint(2, 9))) for _ in range(20_000)]
    with closing(InProcess(machine)) as local:
        for start in range(0, turns, 1000):
            batch = Batch(None)
            for number in range(start, start + 1000):
                text = " ".join(dice.choices(words, k=80)) + ("" if number % 100 else f". {TEXT} {TOKEN}")
                batch.turns.append(
                    Turn(f"k{number}", "claude", f"s{start}", local.project_id, number, 1, "assistant", text)
                )
            local.store.conversations.append(batch)
        memory_id = local.remember(TEXT)
        for note in (SCRUBBED, COPIES_SCRUBBED):
            local.store.journal.set_note(note, 1)
        local.back_up()
    return memory_id


def timed(step) -> float:
    began = time.perf_counter()
    step()
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as folder, closing(Machine(folder)) as machine:
        machine.configure(backups=False)
        machine.install("claude").zm("daemon", "stop")
        memory_id = fill(machine, parser.parse_args().turns)
        print(f"A store of {machine.paths.store_file.stat().st_size / 1e6:.0f} MB, and one backup")
        machine.zm("daemon", "start")
        began, hooks = time.perf_counter(), []
        while machine.rows(f"SELECT 1 FROM notes WHERE key = '{COPIES_SCRUBBED}' AND value < 2"):
            hooks.append(timed(lambda: machine.hook("claude", "SessionStart", f"hook{len(hooks)}")))
            time.sleep(0.3)
        print(f"Scrub in the background  {time.perf_counter() - began:.1f} s")
        print(f"Session start meanwhile  median {statistics.median(hooks):.2f} s, slowest {max(hooks):.2f} s")
        print(f"Erasing a memory         {timed(lambda: machine.zm('forget', '--erase', memory_id)):.1f} s")
        print(f"Restoring                {timed(lambda: machine.zm('backup', 'restore')):.1f} s")


if __name__ == "__main__":
    main()
