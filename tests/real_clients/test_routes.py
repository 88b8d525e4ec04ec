"""The other ways to install, on the real clients."""

import json

import pytest

from support.real_clients import call, drive

DECISION = "Prices are stored as integer cents, never floats."


@pytest.mark.parametrize("client", ["claude", "codex"])
@pytest.mark.parametrize("route", [["--plugin"], ["--project", "."]])
def test_each_route_briefs_once_and_has_the_tools_until_it_is_removed(machine, client, route):
    machine.remember(DECISION)
    if "--plugin" in route:
        machine.install(client)
    else:
        # As Codex records that the person trusts a folder.
        (machine.home / ".codex").mkdir()
        trusted = f'[projects.{json.dumps(str(machine.project))}]\ntrust_level = "trusted"\n'
        (machine.home / ".codex/config.toml").write_text(trusted)
    machine.zm("install", client, *route, "--no-model")
    run = drive(machine, client, "Hello there", [call("remember", content="Refunds close after thirty days.")])
    assert run.first.count(DECISION) == 1 and machine.recalled("refunds")
    assert machine.json("install", client, *route, "--no-model")["changed"] == []
    machine.zm("uninstall", client)
    assert "[zero-memory" not in drive(machine, client, "Hello again").first
