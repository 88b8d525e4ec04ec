"""How well search and the task briefing find what they should, through a real daemon in a scratch home.

DATA is a folder with locomo-first-five.json, briefing-set.json, blind-cues.json and claude-sessions/.
Figures are percentages.
Run with the Python of `scripts/test --all --set-up-only`: .venv/bin/python scripts/benchmark_relevance.py DATA
"""

import sys
from pathlib import Path

import click

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from relevance.gate import measure_gate
from relevance.search import measure_quotations, measure_search


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--only", type=click.Choice(["search", "gate"]))
@click.option("--grow", type=click.IntRange(100), multiple=True, help="Also try the gate among this many memories.")
@click.option("--model/--no-model", default=True, help="Without it, matching is by keyword only.")
def main(data, only, grow, model):
    if only != "gate":
        measure_search(data, model)
        measure_quotations(data, model)
    if only != "search":
        measure_gate(data, model, grow)


if __name__ == "__main__":
    main()
