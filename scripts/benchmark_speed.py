"""Hook, command and backfill times and the daemon's size, as ratios measured in one run, in a scratch home.

Run with the Python of `scripts/test --all --set-up-only`: .venv/bin/python scripts/benchmark_speed.py
"""

import itertools
import json
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path

import click
import orjson
import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.abandoned import daemon_of
from support.machine import Machine
from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript
from synthetic_history import BASE_SESSIONS, Writer

EMPTY_PYTHON = f"{shlex.quote(sys.executable)} -I -S -c pass || true"
EVENTS = {"SessionStart": "Session start", "UserPromptSubmit": "Prompt", "PostToolUse": "Tool", "Stop": "Stop"}
OLD_TRANSCRIPTS = 5000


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


class Sessions:
    """Plays sessions through the installed hook commands."""

    def __init__(self, machine, memories, writer):
        self._machine, self._memories, self._writer = machine, memories, writer
        self._commands = {event: machine.hook_command("claude", event) for event in EVENTS}
        self._numbers = itertools.count()

    def play(self, times):
        """An empty Python runs before each hook, so that whatever else the machine does falls on both alike."""
        machine, chance = self._machine, self._writer.random
        payload = {
            "session_id": f"bench-{next(self._numbers)}",
            "cwd": str(machine.project),
            "source": "startup",
            "prompt": "What do we know about this: " + " ".join(chance.choice(self._memories).split()[:14]),
            "tool_name": "Read",
            "tool_input": {"file_path": f"{machine.project}/src/file{chance.randrange(200)}.py"},
            "tool_response": {"content": self._writer.prose(1500)},
        }
        for event, command in self._commands.items():
            times["empty"].append(timed(machine, EMPTY_PYTHON)[0])
            seconds, output = timed(machine, command, json.dumps(payload).encode())
            assert b"not answering" not in output and (event != "SessionStart" or b"MEMORIES" in output)
            if event != "UserPromptSubmit" or b"task briefing" in output:
                times[event].append(seconds)


def save_memories(machine, writer, count):
    memories = [writer.memory(number) for number in range(count)]
    with (file := machine.root / "memories.jsonl").open("w") as lines:
        for number, content in enumerate(memories):
            paths = [f"src/file{number // 50 % 400}.py"] if number % 50 == 0 else []
            kind = writer.random.choice(["fact", "decision", "gotcha"])
            print(json.dumps({"content": content, "kind": kind, "paths": paths}), file=lines)
    assert (
        json.loads(timed(machine, shlex.join([*machine.command, "import", str(file), "--json"]))[1])["imported"]
        == count
    )
    timed(machine, shlex.join([*machine.command, "sync"]))
    return memories


def time_backfills(machine, history, sessions, trials):
    """Each starts from the same store. Returns the ratios of those that ran alone, and hook times during the rest."""
    files, command = sorted(history.rglob("*.jsonl")), [*machine.command, "backfill", str(history)]
    start = shutil.copy(machine.json("backup", "create")["backup"], machine.root)
    store = machine.paths.store_file
    ratios, during = [], defaultdict(list)
    orjson_pass(files)  # Warms the page cache for both.
    for with_hooks in [True, False] * trials:
        machine.zm("daemon", "stop")
        for part in store.parent.glob(f"{store.name}*"):  # `zm backup restore` would keep the turns.
            part.unlink()
        shutil.copy(start, store)
        machine.zm("recall", "class attribute lookup")
        assert machine.json("status")["counts"]["turns"] == 0
        sessions.play(defaultdict(list))
        if with_hooks:
            with subprocess.Popen(command, env=machine.env, cwd=machine.project, stdout=subprocess.DEVNULL) as backfill:
                while backfill.poll() is None:
                    sessions.play(during)
        else:
            bare = orjson_pass(files)
            ratios.append(timed(machine, shlex.join(command))[0] / bare)
    return ratios, during


def time_at_rest(machine, sessions, rounds):
    zm, times = shlex.join(machine.command), defaultdict(list)
    for number in range(rounds):
        sessions.play(times)
        if number % 5 == 0:
            times["zm status"].append(timed(machine, f"{zm} status")[0])
            times["zm recall"].append(timed(machine, f"{zm} recall 'class attribute lookup'")[0])
    assert len(times["UserPromptSubmit"]) > rounds / 2
    return {name: statistics.median(each) for name, each in times.items()}


def slowest_while_frozen(machine):
    daemon, commands = daemon_of(machine), [machine.hook_command("claude", event) for event in EVENTS]
    payload = json.dumps({"session_id": "frozen", "cwd": str(machine.project)}).encode()
    daemon.suspend()
    try:
        return max(timed(machine, command, payload)[0] for command in commands)
    finally:
        with suppress(psutil.NoSuchProcess):  # It has been replaced.
            daemon.resume()


def idle_share(machine, seconds):
    for _ in range(OLD_TRANSCRIPTS):
        ClaudeTranscript(machine).append({"type": "summary"})
    machine.zm("sync")
    time.sleep(5)
    daemon = daemon_of(machine)
    before = sum(daemon.cpu_times()[:2])
    time.sleep(seconds)
    return (sum(daemon.cpu_times()[:2]) - before) / seconds


@click.command(help=__doc__)
@click.option("--history", type=click.Path(exists=True, path_type=Path), help="Real transcripts, instead of generated.")
@click.option("--scale", default=1.0, show_default=True, help="Times the base size: 270 sessions, 10,000 memories.")
@click.option("--memories", type=int, help="This many, whatever the scale.")
@click.option("--rounds", default=100, show_default=True, help="Sessions played for each median.")
@click.option("--trials", default=3, show_default=True, help="Backfills timed.")
@click.option("--idle", default=120, show_default=True, help="Seconds for which the idle daemon is watched.")
@click.option("--hurry", is_flag=True, help="Time hooks while turns are still being embedded, which is slow at scale.")
def main(history, scale, memories, rounds, trials, idle, hurry):
    writer = Writer(seed=1)
    with tempfile.TemporaryDirectory() as folder, closing(Machine(folder).with_model()) as machine:
        if history is None:
            history = machine.home / ".claude/projects/history"
            writer.write_history(history, machine.project, round(BASE_SESSIONS * scale))
            time.sleep(1.1)  # So that it predates consent, as a history does.
        machine.install()
        sessions = Sessions(machine, save_memories(machine, writer, memories or round(10_000 * scale)), writer)
        machine.zm("capture", "on", "--all")
        backfills, during = time_backfills(machine, history.absolute(), sessions, trials)
        if not hurry:
            timed(machine, shlex.join([*machine.command, "sync"]))
        with McpClient(machine) as agent:
            agent.call("search_history", query="class attribute lookup")
            medians = time_at_rest(machine, sessions, rounds)
            resident = daemon_of(machine).memory_info().rss
        status = machine.json("status")
        megabytes = sum(path.stat().st_size for path in history.rglob("*.jsonl")) / 1e6
        counts = ", ".join(f"{status['counts'][name]:,} {name}" for name in ("sessions", "turns", "memories"))
        print(f"{megabytes:,.0f} MB, {counts}; {status['search']} search")
        report(medians, during, backfills)
        print(f"{'Daemon':<16}{resident / 1e6:6.0f} MB resident", flush=True)
        if idle and not hurry:
            print(f"{'Idle':<16}{idle_share(machine, idle):6.2%} of a core, with {OLD_TRANSCRIPTS:,} more transcripts")
        print(f"{'Frozen daemon':<16}{slowest_while_frozen(machine):6.2f} s for the slowest hook")


def report(medians, during, backfills):
    empty = medians.pop("empty")
    print(f"An empty Python start takes {empty * 1000:.1f} ms.")
    for name, seconds in medians.items():
        line = f"{EVENTS.get(name, name):<16}{seconds / empty:6.2f}x an empty Python start"
        if len(during[name]) > 1:
            slow = statistics.quantiles(during[name], n=20, method="inclusive")[-1]
            line += f"; during a backfill {slow / seconds:.2f}x that (95th percentile of {len(during[name])})"
        print(line)
    each = ", ".join(f"{ratio:.2f}" for ratio in backfills)
    print(f"{'zm backfill':<16}{statistics.median(backfills):6.2f}x an orjson pass (median of {each})")


if __name__ == "__main__":
    main()
