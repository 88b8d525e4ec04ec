"""A backfill of 500 copied repositories against one of 50, in one run. Ten times as long is linear.

Run with the Python of `scripts/test --set-up-only`: .venv/bin/python scripts/benchmark_projects.py
"""

import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.machine import Machine
from support.transcripts import ClaudeTranscript


def backfill_seconds(copies, remote):
    with tempfile.TemporaryDirectory() as scratch, closing(Machine(scratch)) as machine:
        original = machine.repository("original", remote)
        for number in range(copies):
            copy = shutil.copytree(original, machine.root / f"copy-{number}")
            ClaudeTranscript(machine, cwd=copy).say(f"Work on part {number}.", "Done.", at=time.time() - 86400)
        machine.zm("capture", "on", "--all")
        began = time.perf_counter()
        machine.zm("backfill")
        seconds = time.perf_counter() - began
        assert len(machine.captured()) == copies
        return seconds


if __name__ == "__main__":
    for name, remote in (("Without a remote", None), ("With the same remote", "git@example.com:acme/shop.git")):
        few, many = (backfill_seconds(copies, remote) for copies in (50, 500))
        print(f"{name}: {few:.2f} s for 50, {many:.2f} s for 500, {many / few:.1f}x")
