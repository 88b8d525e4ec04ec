"""Finds the hooks that `zm install` wrote for any client, and runs them as the client would."""

import json
import subprocess

from support.machine import SAMPLES
from zm.base.formats import jsonc
from zm.clients.config_entries import Hooks
from zm.install.layout import entries_of
from zm.install.record import read_installations


def entries(machine, client):
    among = read_installations(machine.paths.installs_file)
    return [entry for each in among if each.client == client for entry in entries_of(each, among, machine.paths)]


def hook_commands(machine, client):
    """By the client's name for each event, from the files themselves."""
    files = [entry.file for entry in entries(machine, client) if isinstance(entry, Hooks)]
    events = {event: items for file in files for event, items in jsonc.read_object(file)["hooks"].items()}
    return {event: items[-1].get("hooks", items[-1:])[0]["command"] for event, items in events.items()}


def run_hook(machine, command, payload):
    stdin = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return subprocess.run(
        command, shell=True, input=stdin, cwd=machine.project, env=machine.env, capture_output=True, timeout=30
    )


def sample_events(machine, client):
    text = (SAMPLES / client / "hooks.jsonl").read_text().replace("/home/dev/proj", str(machine.project))
    return [(line["event"], line["stdin"]) for line in map(json.loads, text.splitlines())]


def replay(machine, client):
    """Returns each event's first output."""
    commands, outputs = hook_commands(machine, client), {}
    for event, payload in sample_events(machine, client):
        if event in commands:
            done = run_hook(machine, commands[event], payload)
            assert (done.returncode, done.stderr) == (0, b"")
            outputs.setdefault(event, done.stdout.decode())
    return outputs
