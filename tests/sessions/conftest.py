import pytest


@pytest.fixture
def shop(machine):
    machine.zm("capture", "on", "--all")
    return machine
