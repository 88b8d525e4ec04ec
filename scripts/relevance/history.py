"""Puts the labelled sessions into a scratch machine, as if they had been held in its project."""

import json

_RECORDED_IN = "/home/dev/cli"


def labels_in(data):
    return json.loads((data / "history-labels.json").read_text())


def feed_history(machine, data, embeds=True):
    folder = machine.home / ".claude/projects/history"
    folder.mkdir(parents=True)
    for file in sorted((data / "history").glob("*.jsonl")):
        (folder / file.name).write_text(file.read_text().replace(_RECORDED_IN, str(machine.project)))
    machine.zm("backfill")
    if embeds:
        machine.zm("sync")
