"""Run by `scripts/test --more-clients`."""

import pytest

from support.other_clients import HAS_MORE, drive_other

pytestmark = pytest.mark.skipif(not HAS_MORE, reason="needs scripts/test --more-clients")
CENTS = "Prices are integer cents."


def test_aider_reads_its_briefing(machine):
    machine.install("aider").remember(CENTS)
    (request,) = drive_other(machine, "aider", "Hello there").summary_requests  # It offers no tools.
    assert request.count(CENTS) == 1


@pytest.mark.parametrize("flags", [[], ["--project", "."]])
def test_kilo_beside_opencode_is_briefed_once(machine, flags):
    machine.install("kilo", "opencode", *flags).remember(CENTS)
    assert drive_other(machine, "kilo", "Hello there").first.count(CENTS) == 1
    assert machine.rows("SELECT client FROM sessions") == [("kilo",)]
