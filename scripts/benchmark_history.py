"""How well earlier sessions are found, and named by the prompt hook, through a real daemon in a scratch home.

DATA is a folder with history/, history-labels.json, briefing-set.json and codex-sessions/.
Run with the Python of `scripts/test --all --set-up-only`: .venv/bin/python scripts/benchmark_history.py DATA
"""

import json
import sys
from pathlib import Path

import click

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from relevance.history import feed_history, labels_in
from relevance.scratch import ask, print_row, scratch_machine
from zm.capture.parsing import records_of


def prompts_of_other_projects(data):
    labelled = json.loads((data / "briefing-set.json").read_text())
    written = [fact[kind] for fact in labelled["facts"] for kind in ("direct", "reworded")] + labelled["unrelated"]
    events = [record["payload"] for path in sorted(data.glob("codex-sessions/*")) for _, record in records_of(path)]
    real = [each["message"] for each in events if each.get("type") == "user_message"]
    return {"model-written": written, "real": real}


def measure(machine, data, more):
    sessions = iter(range(1 << 30))

    def told(prompt):
        """As a session's first prompt, to which the gate is most open."""
        said = machine.hook("claude", "UserPromptSubmit", f"asker-{next(sessions)}", prompt=prompt).for_model
        return [line.split()[2].rstrip(",") for line in said.splitlines() if line.startswith("- Session ")]

    print_row(
        "Questions", "Count", "Right session first", "In the top three", "Named by the prompt hook", "Only others"
    )
    for name, questions in {"Labelled": labels_in(data)["questions"], "Further": more.get("questions")}.items():
        counts = [0, 0, 0, 0]
        for question in questions or ():
            found = ask(machine, machine.project, "find_sessions", query=question["question"], k=3)["sessions"]
            are_right = [each["id"] in question["sessions"] for each in found]
            named = told(question["question"])
            is_named = any(each.startswith(tuple(named)) for each in question["sessions"])
            for index, holds in enumerate([any(are_right[:1]), any(are_right), is_named, named and not is_named]):
                counts[index] += bool(holds)
        if questions:
            print_row(name, *map(str, [len(questions), *counts]))
    print_row("Prompts of other projects", "Count", "Get a pointer, %")
    for name, prompts in {**prompts_of_other_projects(data), "further": more.get("unrelated")}.items():
        if prompts:
            print_row(name, str(len(prompts)), [bool(told(prompt)) for prompt in prompts])


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option(
    "--more", type=click.File(), help="JSON with further `questions`, as in the labels, and `unrelated` prompts."
)
@click.option("--model/--no-model", default=True, help="Without it, matching is by keyword only.")
def main(data, more, model):
    with scratch_machine(model) as machine:
        machine.install("claude")
        feed_history(machine, data)
        measure(machine, data, json.load(more) if more else {})


if __name__ == "__main__":
    main()
