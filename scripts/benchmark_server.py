"""Recall through a real team server with many clients, at two sizes in one run, and how much its index finds.

Run with the Python of `scripts/test --all --set-up-only`: .venv/bin/python scripts/benchmark_server.py
The first run embeds 100,000 sentences, which takes a quarter of an hour, and keeps them in .cache.
"""

import asyncio
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np
import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from relevance.distractors import installed_prose
from support.machine import CHECKOUT, Machine, model_folder
from support.postgres import running_postgres
from support.team_server import TeamServer
from zm.memory.drafts import Draft, digest_of, memory_from
from zm.memory.memories import visible_from
from zm.projects.registry import project_for
from zm.search.encoder import MEMORY_TOKENS, Encoder
from zm.search.ranking import make_query
from zm.store.records import NewMemory
from zm.store.team.access import Member
from zm.store.team.store import MemberStore

QUERIES = 3000
# Team, repository and share of the memories. Each gets a stretch of the text, so that its topics are its own.
PROJECTS = [("ours", "large", 0.5), ("theirs", "hidden", 0.2), ("ours", "medium", 0.25), ("ours", "small", 0.05)]
VISIBLE = [f"example.com/{team}/{name}" for team, name, _ in PROJECTS if team == "ours"]


def corpus(encoder, size):
    """Memories with their vectors, and queries: the first words of other sentences."""
    file = CHECKOUT / f".cache/server-benchmark-{size}.npz"
    if not file.exists():
        prose, dice = installed_prose(), random.Random(1)
        chosen = dice.sample(range(len(prose)), size + QUERIES)
        queries = [" ".join(prose[place].split()[: dice.randint(4, 12)]) for place in chosen[size:]]
        texts = [prose[place] for place in sorted(chosen[:size])]
        with click.progressbar(texts, label="Embedding", file=sys.stderr) as each_text:
            vectors = np.array([encoder.embed(text, MEMORY_TOKENS) for text in each_text], np.float16)
        np.savez(file, texts=json.dumps(texts), queries=json.dumps(queries), vectors=vectors)
    kept = np.load(file)
    return json.loads(kept["texts"].item()), kept["vectors"].astype(np.float32), json.loads(kept["queries"].item())


def fill(server, texts, vectors):
    """Returns each repository's ids and vectors."""
    stored, start = {}, 0
    with server.sql() as sql:
        # On PostgreSQL, building the index afterwards gives the same kind of graph in a fraction of the time.
        definition = "SELECT indexdef FROM pg_indexes WHERE indexname = 'memory_index_by_meaning'"
        index = sql.rows(definition)[0][0] if server.database_url else None
        if index:
            sql.run("DROP INDEX memory_index_by_meaning")
        store = MemberStore(sql, Member("author", {"ours": "writer", "theirs": "writer"}))
        for team, name, share in PROJECTS:
            remote, end = f"example.com/{team}/{name}", start + round(share * len(texts))
            project = store.projects.introduce(project_for(remote, remote))
            memories = [
                memory_from(Draft(text, "benchmark", project.id, scope="team", team=team)) for text in texts[start:end]
            ]
            stored[remote], start = (np.array([each.id for each in memories]), vectors[start:end]), end
            new = [
                NewMemory(each, digest_of(each.content), vector)
                for each, vector in zip(memories, stored[remote][1], strict=True)
            ]
            for first in range(0, len(new), 1000):
                store.memories.save(new[first : first + 1000])
        if index:
            sql.run("SET maintenance_work_mem = '1GB'")
            sql.run(index)
            sql.run("VACUUM ANALYZE")
    return stored


def share_found(server, encoder, stored, queries):
    """Of the exact top 10 by cosine within one repository, how many the store's search by meaning returns."""
    found = {}
    with server.sql() as sql:
        store = MemberStore(sql, Member("reader", {"ours": "reader"}))
        for remote in VISIBLE:
            ids, vectors = stored[remote]
            view, shares = visible_from(project_for(remote, remote).id), []
            for text in queries:
                query = make_query(text, encoder)
                exact = ids[np.argsort(-(vectors @ query.vector))[:10]]
                # As many as a recall of 10 asks for, with no words to help, and then the best 10 of those.
                matches = store.memories.match(type(query)(text, (), query.vector), view, 70)
                best = sorted(matches, key=lambda match: match[1].similarity, reverse=True)[:10]
                shares.append(len({memory.id for memory, _ in best} & set(exact)) / 10)
            found[remote.rpartition("/")[2]] = statistics.mean(shares)
    return found


async def load(server, people, queries, seconds):
    """Each client asks again as soon as it is answered. Raw sockets, to leave the processor to the server."""
    times, deadline = [], time.monotonic() + seconds

    async def client(person):
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        head = "".join(f"{name}: {value}\r\n" for name, value in person.at(project=None).headers.items())
        while time.monotonic() < deadline:
            query, remote = next(queries)
            params = {"name": "recall", "arguments": {"query": query, "k": 10, "project_hint": remote}}
            body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
            began = time.perf_counter()
            writer.write(
                f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n{head}"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            headers = (await reader.readuntil(b"\r\n\r\n")).lower()
            answer = await reader.readexactly(int(headers.partition(b"content-length: ")[2].partition(b"\r")[0]))
            times.append(time.perf_counter() - began)
            assert "memories" in json.loads(answer)["result"]["structuredContent"], answer
        writer.close()

    began = time.monotonic()
    await asyncio.gather(*map(client, people))
    return times, time.monotonic() - began


@click.command()
@click.option("--store", type=click.Choice(["postgres", "sqlite"]), default="postgres", show_default=True)
@click.option("--largest", default=100_000, show_default=True, help="Memories. The other size is a tenth of it.")
@click.option("--clients", default=50, show_default=True)
@click.option("--rounds", default=4, show_default=True, help="The two sizes take turns, so that noise falls on both.")
@click.option("--seconds", default=10, show_default=True, help="For each size, in each round.")
def main(store, largest, clients, rounds, seconds):
    encoder = Encoder()
    encoder.use(model_folder())
    encoder.wait()
    texts, vectors, queries = corpus(encoder, largest)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(running_postgres("shared_buffers=1GB")) if store == "postgres" else None
        sizes = {}
        for size in (largest // 10, largest):
            machine = Machine(scratch / str(size)).with_model()
            server = TeamServer(machine, postgres and postgres.new_database(), "--rate-limit", "1000000")
            stored = fill(server, texts[:: largest // size], vectors[:: largest // size])
            stack.enter_context(server)
            people = [server.user("client", ours="reader") for _ in range(clients)]
            sizes[size] = server, people, zip(itertools.cycle(queries), itertools.cycle(VISIBLE))
            found = share_found(server, encoder, stored, queries[:300])
            print(
                f"{size:>7,} memories: exact top 10 found: "
                + ", ".join(f"{name} {share:.1%}" for name, share in found.items())
            )
        for count, length in ((clients, seconds), (1, seconds / 3)):
            runs = {size: [] for size in sizes}
            for _ in range(rounds + 1):
                for size, (server, people, asked) in sizes.items():
                    runs[size].append(asyncio.run(load(server, people[:count], asked, length)))
            figures = {size: figures_of(each[1:]) for size, each in runs.items()}  # The first round warms up.
            for size, (median, p95, rate) in figures.items():
                print(f"{size:>7,} memories, {count} clients: median {median:.0f} ms, p95 {p95:.0f} ms, {rate:.1f}/s")
            ratios = [large / small for small, large in zip(*figures.values(), strict=True)]
            print("  ten times the memories: median {:.2f}x, p95 {:.2f}x, throughput {:.2f}x".format(*ratios))
        for size, (server, _, _) in sizes.items():
            resident = psutil.Process(server.process.pid).memory_info().rss >> 20
            print(f"{size:>7,} memories: server {resident} MB, database {_megabytes(server)} MB")


def figures_of(runs):
    times = [each * 1000 for run, _ in runs for each in run]
    return statistics.median(times), statistics.quantiles(times, n=20)[-1], len(times) / sum(took for _, took in runs)


def _megabytes(server):
    if server.database_url is None:
        return server.machine.paths.server_file.stat().st_size >> 20
    with server.sql() as sql:
        return sql.rows("SELECT pg_database_size(current_database())")[0][0] >> 20


if __name__ == "__main__":
    main()
