"""The guard really blocks. The other clients that are driven show it in test_other_clients.py."""

import pytest

from support.guarded import GUARDED_STEPS, assert_guarded
from support.real_clients import drive
from support.real_hermes import drive_hermes


@pytest.mark.parametrize("client", ["claude", "codex", "hermes"])
def test_a_refused_call_is_not_made(machine, client):
    machine.configure(pathRecall="deny")  # The hook is then there already, for fewer tools.
    machine.install(client).zm("config", "set", "guard", "on")
    machine.install(client)
    if client == "hermes":
        assert_guarded(machine, drive_hermes(machine, ["Go ahead."], GUARDED_STEPS))
    else:
        assert_guarded(machine, drive(machine, client, "Go ahead.", GUARDED_STEPS))
