"""Hook, command and backfill times and the daemon's size, as ratios measured in one run, in a scratch home.

Run with the Python of `scripts/test --all --set-up-only`: .venv/bin/python scripts/benchmark_speed.py
"""

import itertools
import json
import re
import shlex
import shutil
import sqlite3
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
from support.machine import Machine, eventually
from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript
from synthetic_history import BASE_SESSIONS, Writer
from zm.api import catalog  # noqa: F401 (it registers the tools)
from zm.api.listing import as_sent, listed_tools

EMPTY_PYTHON = f"{shlex.quote(sys.executable)} -I -S -c pass || true"
EVENTS = {"SessionStart": "Session start", "UserPromptSubmit": "Prompt", "PostToolUse": "Tool", "Stop": "Stop"}
OLD_TRANSCRIPTS = 5000
REST_AFTER_SECONDS = 5  # In place of the default four minutes, which would change nothing but the wait.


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

    def play(self, times, events=EVENTS, session_id=None):
        """An empty Python runs before each hook, so that whatever else the machine does falls on both alike."""
        machine, chance = self._machine, self._writer.random
        payload = {
            "session_id": session_id or f"bench-{next(self._numbers)}",
            "cwd": str(machine.project),
            "source": "startup",
            "prompt": "What do we know about this: " + " ".join(chance.choice(self._memories).split()[:14]),
            "tool_name": "Read",
            "tool_input": {"file_path": f"{machine.project}/src/file{chance.randrange(200)}.py"},
            "tool_response": {"content": self._writer.prose(1500)},
        }
        for event in events:
            times["empty"].append(timed(machine, EMPTY_PYTHON)[0])
            seconds, output = timed(machine, self._commands[event], json.dumps(payload).encode())
            assert b"not answering" not in output and (event != "SessionStart" or b"MEMORIES" in output)
            if event != "UserPromptSubmit" or b"task briefing" in output:
                times[event].append(seconds)


def copy_history(source, target, project, megabytes):
    """Repeats real transcripts up to that size, as sessions of this project, each time under other ids."""
    target.mkdir(parents=True)
    written = 0
    for number in itertools.count():
        for file in sorted(source.rglob("*.jsonl")):
            text = re.sub(rb'"cwd": ?"[^"]*"', b'"cwd":' + orjson.dumps(str(project)), file.read_bytes())
            text = re.sub(rb'"([0-9a-f]{8})-[0-9a-f]{4}-|"(toolu_)\w{4}', rb'"\g<1>\g<2>-%04x-' % number, text)
            written += (target / f"{number}-{file.name}").write_bytes(text)
            if written >= megabytes * 1e6:
                return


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


def time_backfills(machine, history, sessions, trials, *, embeds):
    """Each starts from the same store.

    Returns the ratios of those that ran alone, that of the last one with its embedding, and hook times during one more.
    """
    files, command = sorted(history.rglob("*.jsonl")), [*machine.command, "backfill", str(history)]
    start = shutil.copy(machine.json("backup", "create")["backup"], machine.root)
    store = machine.paths.store_file
    ratios, during = [], defaultdict(list)
    orjson_pass(files)  # Warms the page cache for both.
    for with_hooks in [True, *[False] * trials]:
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
    by_meaning = ratios[-1] + timed(machine, shlex.join([*machine.command, "sync"]))[0] / bare if embeds else None
    return ratios, by_meaning, during


def give_random_vectors(machine):
    machine.zm("daemon", "stop")
    with closing(sqlite3.connect(machine.paths.store_file)) as store, store:
        store.execute("INSERT INTO turn_vectors SELECT number, randomblob(384) FROM turns_to_embed")
        store.execute("DELETE FROM turns_to_embed")
    timed(machine, shlex.join([*machine.command, "sync"]))


def time_at_rest(machine, sessions, rounds):
    zm, times = shlex.join(machine.command), defaultdict(list)
    for number in range(rounds):
        sessions.play(times)
        if number % 10 == 0:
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


def after_a_rest(machine, sessions):
    """Returns the idle daemon's resident memory, and the time of an open session's next prompt, with its memory."""
    sessions.play(defaultdict(list), ["SessionStart"], session_id := f"open-{time.time()}")
    machine.configure(restAfterSeconds=REST_AFTER_SECONDS)
    rests, times = machine.paths.log_file.read_text().count("Resting"), defaultdict(list)
    eventually(lambda: machine.paths.log_file.read_text().count("Resting") > rests, 300)
    time.sleep(3)
    machine.configure()
    resident = daemon_of(machine).memory_info().rss
    sessions.play(times, ["UserPromptSubmit"], session_id)
    return resident, times["UserPromptSubmit"]


def prompt_in_an_outage(machine):
    """Against an empty Python start, while a folder in the place of its lock keeps the daemon from starting."""
    machine.zm("daemon", "stop")
    machine.paths.lock_file.unlink()
    machine.paths.lock_file.mkdir()
    command = machine.hook_command("claude", "UserPromptSubmit")
    payload = json.dumps({"session_id": "outage", "cwd": str(machine.project), "prompt": "Go on."}).encode()
    assert b"not answering" in timed(machine, command, payload)[1]
    time.sleep(1)
    ratios = [timed(machine, command, payload)[0] / timed(machine, EMPTY_PYTHON)[0] for _ in range(30)]
    machine.paths.lock_file.rmdir()
    return statistics.median(ratios)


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
@click.option("--history", type=click.Path(exists=True, path_type=Path), help="Real transcripts to repeat.")
@click.option("--scale", default=1.0, show_default=True, help="Times the base size: 350 MB, 1,000 memories.")
@click.option("--memories", type=int, help="This many, whatever the scale.")
@click.option("--rounds", default=100, show_default=True, help="Sessions played for each median.")
@click.option("--trials", default=3, show_default=True, help="Backfills timed.")
@click.option("--idle", default=20, show_default=True, help="Seconds for which the idle daemon is watched.")
@click.option("--hurry", is_flag=True, help="Give turns random vectors, since embedding them is slow at scale.")
def main(history, scale, memories, rounds, trials, idle, hurry):
    writer = Writer(seed=1)
    with tempfile.TemporaryDirectory() as folder, closing(Machine(folder).with_model()) as machine:
        real, history = history, machine.home / ".claude/projects/history"
        if real:
            copy_history(real, history, machine.project, 350 * scale)
        else:
            writer.write_history(history, machine.project, round(BASE_SESSIONS * scale))
        time.sleep(1.1)  # So that it predates consent, as a history does.
        machine.install()
        sessions = Sessions(machine, save_memories(machine, writer, memories or round(1000 * scale)), writer)
        machine.zm("capture", "on", "--all")
        backfills, by_meaning, during = time_backfills(machine, history, sessions, trials, embeds=not hurry)
        if hurry:
            give_random_vectors(machine)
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
        if by_meaning:
            print(f"{'By meaning':<16}{by_meaning:6.1f}x an orjson pass")
        print(f"{'Tool list':<16}{len(as_sent(listed_tools())):6,} characters")
        rests = [after_a_rest(machine, sessions) for _ in range(5)]
        resident, seconds = (
            max(each for each, _ in rests),
            statistics.median(each for _, took in rests for each in took),
        )
        print(
            f"{'After a rest':<16}{resident / 1e6:6.0f} MB resident; the first prompt takes {seconds:.2f} s", flush=True
        )
        if idle:
            print(f"{'Idle':<16}{idle_share(machine, idle):6.2%} of a core, with {OLD_TRANSCRIPTS:,} more transcripts")
        print(f"{'Frozen daemon':<16}{slowest_while_frozen(machine):6.2f} s for the slowest hook")
        print(f"{'No daemon':<16}{prompt_in_an_outage(machine):6.2f}x an empty Python start for a prompt")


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
