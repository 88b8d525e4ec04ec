"""Recalls a second on this checkout's team server against an earlier commit's, on the same memories, in one run.

Run with the Python of `scripts/test --all --set-up-only`: .venv/bin/python scripts/benchmark_server_releases.py
"""

import asyncio
import itertools
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np
import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from benchmark_server import VISIBLE, corpus, figures_of, load
from support.machine import CHECKOUT, Machine, model_folder
from support.postgres import running_postgres
from support.team_server import Person, TeamServer
from zm.search.encoder import Encoder

# The earlier commit's own code fills both databases, and this checkout's server migrates its one when it starts.
FILL = """
import json, sys, numpy
from benchmark_server import Machine, TeamServer, fill
texts, clients, root, url = json.load(sys.stdin)
server = TeamServer(Machine(root), url)
fill(server, texts, numpy.load(f"{root}.npy"))
print(json.dumps([server.user("client", ours="reader").token for _ in range(clients)]))
"""


def filled_server(root, postgres, earlier_path, texts, vectors, clients):
    """Returns the server, not yet started, and its clients' tokens."""
    url, filler = postgres and postgres.new_database(), root / "filler"
    machine = Machine(root).with_model()
    np.save(f"{filler}.npy", vectors)
    given, env = json.dumps([texts, clients, str(filler), url]), machine.env | {"PYTHONPATH": earlier_path}
    tokens = subprocess.run(
        [sys.executable, "-c", FILL], input=given, env=env, text=True, stdout=subprocess.PIPE, check=True
    ).stdout
    return TeamServer(machine, url or f"sqlite:///{next(filler.rglob('server.db'))}", "--rate-limit", "1000000"), tokens


@click.command()
@click.option("--against", default="b1ba56f", show_default=True, help="A commit. This one is version 0.2.1.")
@click.option("--store", type=click.Choice(["postgres", "sqlite"]), default="postgres", show_default=True)
@click.option("--memories", default=5000, show_default=True)
@click.option("--clients", default=16, show_default=True)
@click.option("--rounds", default=4, show_default=True, help="The servers take turns, so that noise falls on both.")
@click.option("--seconds", default=5, show_default=True, help="For each server, in each round.")
def main(against, store, memories, clients, rounds, seconds):
    encoder = Encoder()
    encoder.use(model_folder())
    encoder.wait()
    texts, vectors, queries = corpus(encoder, memories)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        archive = subprocess.check_output(["git", "archive", against], cwd=CHECKOUT)
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        earlier_path = os.pathsep.join(str(scratch / each) for each in ("watcher", "shims", "bundles", "scripts"))
        postgres = stack.enter_context(running_postgres("shared_buffers=1GB")) if store == "postgres" else None
        servers = {}
        for name in (against, "now"):
            server, tokens = filled_server(scratch / name, postgres, earlier_path, texts, vectors, clients)
            server.machine.env |= {"PYTHONPATH": earlier_path} if name == against else {}
            stack.enter_context(server)
            people = [Person(server.url, "client", token) for token in json.loads(tokens)]
            servers[name] = server, people, zip(itertools.cycle(queries), itertools.cycle(VISIBLE))
        runs = {name: [] for name in servers}
        for _, (name, (server, people, asked)) in itertools.product(range(rounds + 1), servers.items()):
            runs[name].append(asyncio.run(load(server, people, asked, seconds)))
        figures = {name: figures_of(each[1:]) for name, each in runs.items()}  # The first round warms up.
        for name, (median, p95, rate) in figures.items():
            resident = psutil.Process(servers[name][0].process.pid).memory_info().rss >> 20
            print(f"{name:>8}: {rate:.0f} recalls a second, median {median:.0f} ms, p95 {p95:.0f} ms, {resident} MB")
        print(f"{figures['now'][2] / figures[against][2]:.2f}x")


if __name__ == "__main__":
    main()
