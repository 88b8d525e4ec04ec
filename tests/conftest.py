import pytest
from hypothesis import HealthCheck, settings

from support.machine import Machine
from support.postgres import running_postgres

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def new_machine(tmp_path):
    machines = []

    def make(home_name="home"):
        machines.append(Machine(tmp_path / str(len(machines)), home_name))
        return machines[-1]

    yield make
    for each in machines:
        each.close()


@pytest.fixture
def machine(new_machine):
    return new_machine()


@pytest.fixture
def capturing(machine):
    machine.zm("capture", "on")
    return machine


@pytest.fixture
def installed(machine):
    return machine.install()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as cluster:
        yield cluster
