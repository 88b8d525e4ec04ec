"""The guard's time and memory on the costliest commands, and what it refuses among real ones. Nothing is run.

Run with the Python of `scripts/test --set-up-only`: .venv/bin/python scripts/benchmark_guard.py [FOLDER]
FOLDER holds transcripts of Claude Code or Codex, at any depth.
"""

import json
import statistics
import sys
import tempfile
import time
import tracemalloc
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.costly_commands import costly_commands
from zm.base.settings import Settings
from zm.base.shell import effort
from zm.guard.judgement import judge

ON = Settings(guard=True)


def timed(folder, command):
    began = time.process_time()
    verdict = judge(ON, folder, command, ())
    return time.process_time() - began, verdict


def peak_megabytes(folder, command):
    tracemalloc.start()
    judge(ON, folder, command, ())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def commands_in(value):
    """Yields the shell commands in a transcript's record."""
    if isinstance(value, dict) and value.get("name") == "Bash":
        yield value.get("input", {}).get("command")
    elif isinstance(value, dict) and value.get("type") == "function_call":
        yield json.loads(value["arguments"]).get("cmd")
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from commands_in(inner)


def real_commands(folder):
    """Returns each command with the folder in which its session began."""
    found = {}
    for file in sorted(Path(folder).rglob("*.jsonl")):
        start = None
        for line in file.read_bytes().splitlines():
            with suppress(ValueError, AttributeError):
                record = json.loads(line)
                start = start or record.get("cwd") or record.get("payload", {}).get("cwd")
                found |= dict.fromkeys(filter(None, commands_in(record)), start or "/home/dev/project")
    return found


def main():
    effort._MOST_SECONDS = 600  # To show what the count of steps alone allows.
    with tempfile.TemporaryDirectory() as folder:
        judge(ON, folder, "rm a", ())
        for length in (12_000, effort.LONGEST_COMMAND):
            commands = costly_commands(length)
            seconds = sorted((round(timed(folder, each)[0], 2), shape) for shape, each in commands.items())
            sizes = sorted((round(peak_megabytes(folder, each), 1), shape) for shape, each in commands.items())
            print(f"{len(commands)} shapes of {length:,} characters. Seconds: {seconds[-3:]}. MB: {sizes[-3:]}")
    for folder in sys.argv[1:]:
        results = {command: timed(start, command) for command, start in real_commands(folder).items()}
        refused = {command: verdict for command, (_, verdict) in results.items() if verdict}
        times = [seconds * 1000 for seconds, _ in results.values()]
        print(f"{len(results):,} real commands: median {statistics.median(times):.2f} ms, most {max(times):.0f} ms.")
        print(f"{len(refused)} refused:")
        for command, verdict in refused.items():
            print(f"  {command[:200]!r}: {verdict.partition(': ')[2].partition('. ')[0]}")


if __name__ == "__main__":
    main()
