"""Scores a model's answers to `zm learn` against labelled sessions, through a real daemon in a scratch home.

DATA is a folder with history/ and history-labels.json. Write the requests, have a model that has not seen the labels
answer each, and score the answers. Run with the Python of `scripts/test --all --set-up-only`.
"""

import sys
from pathlib import Path

import click

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from relevance.history import feed_history, labels_in
from relevance.scratch import print_row, scratch_machine


def score(machine, labels, verbose):
    memories, candidates = machine.json("list")["memories"], machine.json("review")["candidates"]
    briefed = {each["id"] for each in machine.json("brief")["memories"]}
    keys = {}
    for memory_id, key in machine.rows("SELECT memory_id, turn_key FROM sayings"):
        keys.setdefault(memory_id, []).append(key)

    def comes_from(memory, turns):
        return any(turn["uuid"] in key for turn in turns for key in keys.get(memory["id"], ()))

    def has_keys(memory, lesson):
        return all(key.lower() in memory["content"].lower() for key in lesson["keys"])

    clear = [each for each in labels["lessons"] if each["grade"] == "clear"]
    repeats = [each for each in labels["repeats"] if each["type"] == "lesson"]
    labelled = [*labels["lessons"], *(turn for each in labels["repeats"] for turn in each["turns"])]
    print_row(
        "Among",
        "Count",
        f"Clear lessons, of {len(clear)}, by their key words",
        "By their turn",
        f"Repeated instructions, of {len(repeats)}",
        "From a labelled turn",
    )
    for name, learned in {
        "Memories and candidates": memories + candidates,
        "Memories": memories,
        "The session briefing": [each for each in memories if each["id"] in briefed],
    }.items():
        counts = [
            len(learned),
            sum(any(has_keys(each, lesson) for each in learned) for lesson in clear),
            sum(any(comes_from(each, [lesson]) for each in learned) for lesson in clear),
            sum(any(comes_from(each, repeat["turns"]) for each in learned) for repeat in repeats),
            sum(comes_from(each, labelled) for each in learned),
        ]
        print_row(name, *map(str, counts))
    for lesson in clear if verbose else ():
        if not any(has_keys(each, lesson) for each in memories):
            near = [each["content"] for each in memories + candidates if comes_from(each, [lesson])]
            print(f"Not a memory: {lesson['lesson']} {lesson['keys']} {near}")
    for each in memories + candidates if verbose else ():
        print("Memory" if each in memories else "Candidate", len(keys.get(each["id"], ())), each["content"])


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--requests", type=click.Path(resolve_path=True), help="Write the requests into this folder.")
@click.option("--answers", type=click.Path(exists=True, resolve_path=True), help="Score the answers in this folder.")
@click.option("--verbose", is_flag=True, help="List what was learned, and what was missed.")
def main(data, requests, answers, verbose):
    with scratch_machine(with_model=True) as machine:
        feed_history(machine, data, embeds=False)
        plan = machine.json("learn", "run", *(["--requests", requests] if requests else ["--dry-run"]))
        print(f"{plan['sessions']} sessions make {plan['requests']} requests of {plan['characters']:,} characters.")
        if answers:
            print(f"{machine.json('learn', 'run', '--answers', answers)['refused']} lessons or answers were refused.")
            score(machine, labels_in(data), verbose)


if __name__ == "__main__":
    main()
