"""The long versions of two fault tests, in scratch homes: random kills, and abandoned sessions.

Run with the Python of `scripts/test --all --set-up-only`: .venv/bin/python scripts/soak.py
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import click

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.abandoned import abandon_sessions, daemon_of, footprint
from support.kills import soak
from support.machine import Machine

_STEPS = 5


@click.command(help=__doc__)
@click.option("--kills", default=200, show_default=True)
@click.option("--sessions", default=500, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(kills, sessions, seed):
    with tempfile.TemporaryDirectory() as folder:
        if kills:
            with closing(Machine(f"{folder}/a")) as disturbed, closing(Machine(f"{folder}/b")) as undisturbed:
                state = soak(disturbed, undisturbed, kills, seed)
            held = ", ".join(f"{len(state[name]):,} {name}" for name in ("turns", "facts", "memories"))
            print(f"After {kills} kills the store is sound, and equals an undisturbed run's: {held}.")
        with closing(Machine(f"{folder}/c").with_model()) as machine:
            machine.install("claude").zm("capture", "on")
            step = sessions // _STEPS
            for first in range(0, step * _STEPS, step or 1):
                abandon_sessions(machine, range(first, first + step))
                held, megabytes = footprint(machine), daemon_of(machine).memory_info().rss / 1e6
                print(f"After {first + step} abandoned sessions: {held}, {megabytes:.0f} MB resident")


if __name__ == "__main__":
    main()
