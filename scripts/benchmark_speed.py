"""Hook times, backfill time and the daemon's memory, as ratios measured in one run, in a scratch home.

Run with the Python of `scripts/test --set-up-only`: .venv/bin/python scripts/benchmark_speed.py
"""

import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import click
import orjson
import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.machine import Machine
from support.mcp_client import McpClient
from synthetic_history import BASE_SESSIONS, Writer

EMPTY_PYTHON = f"{shlex.quote(sys.executable)} -I -S -c pass || true"


def timed(machine, command, stdin=b""):
    began = time.perf_counter()
    done = subprocess.run(command, shell=True, input=stdin, env=machine.env, cwd=machine.project, capture_output=True)
    seconds = time.perf_counter() - began
    assert done.returncode == 0, done.stderr
    return seconds, done.stdout


def orjson_pass(files):
    began = time.perf_counter()
    for path in files:
        with path.open("rb") as lines:
            for line in lines:
                try:  # noqa: SIM105 (as bare as it can be)
                    orjson.loads(line)
                except orjson.JSONDecodeError:
                    pass
    return time.perf_counter() - began


def time_hooks(machine, memories, writer, rounds):
    """Each round runs every command once, so that whatever else the machine does falls on all alike."""
    hooks = {event: machine.hook_command("claude", event) for event in ("SessionStart", "UserPromptSubmit", "Stop")}
    zm, times, briefed = shlex.join(machine.command), defaultdict(list), 0
    for number in range(rounds):
        payload = {"session_id": f"bench-{number}", "cwd": str(machine.project), "source": "startup"}
        payload["prompt"] = "What do we know about this: " + " ".join(writer.random.choice(memories).split()[:14])
        for event, command in hooks.items():
            times["empty"].append(timed(machine, EMPTY_PYTHON)[0])
            seconds, output = timed(machine, command, json.dumps(payload).encode())
            assert b"OFFLINE" not in output and (event != "SessionStart" or b"MEMORIES" in output)
            if event != "UserPromptSubmit" or b"task briefing" in output:
                times[event].append(seconds)
                briefed += event == "UserPromptSubmit"
        if number % 5 == 0:
            times["zm status"].append(timed(machine, f"{zm} status")[0])
            times["zm recall"].append(timed(machine, f"{zm} recall 'class attribute lookup'")[0])
    assert briefed > rounds / 2
    return {name: statistics.median(each) for name, each in times.items()}


@click.command(help=__doc__)
@click.option("--history", type=click.Path(exists=True, path_type=Path), help="Real transcripts, instead of generated.")
@click.option("--scale", default=1.0, show_default=True, help="Times the base size: 270 sessions, 10,000 memories.")
@click.option("--rounds", default=100, show_default=True)
def main(history, scale, rounds):
    writer = Writer(seed=1)
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(folder).with_model()
        try:
            if history is None:
                history = machine.home / ".claude/projects/history"
                writer.write_history(history, machine.project, round(BASE_SESSIONS * scale))
                time.sleep(1.1)  # So that it predates consent, as a history does.
            measure(machine.install(), history.absolute(), writer, round(10_000 * scale), rounds)
        finally:
            machine.close()


def measure(machine, history, writer, memory_count, rounds):
    memories = [writer.memory(number) for number in range(memory_count)]
    with McpClient(machine) as client:
        for content in memories:
            client.call("remember", content=content, kind=writer.random.choice(["fact", "decision", "gotcha"]))
    machine.zm("capture", "on", "--all")

    files = sorted(history.rglob("*.jsonl"))
    orjson_pass(files)  # Warms the page cache for both.
    before = orjson_pass(files)
    backfill, output = timed(machine, shlex.join([*machine.command, "backfill", str(history), "--json"]))
    machine.zm("sync")
    bare = (before + orjson_pass(files)) / 2

    medians = time_hooks(machine, memories, writer, rounds)
    machine.zm("search", "class attribute lookup", "--all-projects")
    status, read = machine.json("status"), json.loads(output)
    megabytes = sum(path.stat().st_size for path in files) / 1e6
    print(f"{megabytes:.0f} MB, {read['sessions']} sessions, {read['turns']} turns, {memory_count} memories")
    empty = medians.pop("empty")
    print(
        f"Search is {status['search']}. An empty Python start takes {empty * 1000:.1f} ms, an orjson pass {bare:.2f} s."
    )
    for name, seconds in medians.items():
        print(f"{name:<20}{seconds / empty:6.2f}x an empty Python start")
    print(f"{'zm backfill':<20}{backfill / bare:6.2f}x an orjson pass")
    print(f"{'Daemon':<20}{psutil.Process(status['daemon']['pid']).memory_info().rss / 1e6:6.0f} MB resident")


if __name__ == "__main__":
    main()
