import pytest

from support import resources
from support.machine import Machine
from support.replica import Replica
from support.team_server import TeamServer, unique


@pytest.fixture(scope="session")
def servers(postgres, tmp_path_factory):
    """One for each store, shared by all tests that leave it running. Each test has users of its own."""
    started = {}

    def server_on(store):
        key = store, (has_model := resources.are_allowed())  # That of the quick tests searches by keyword.
        if key not in started:
            url = postgres.new_database() if store == "postgres" else None
            machine = Machine(tmp_path_factory.mktemp(store))
            started[key] = TeamServer(machine.with_model() if has_model else machine, url).start()
        return started[key]

    yield server_on
    for each in started.values():
        each.__exit__()


@pytest.fixture(params=["sqlite", "postgres"])
def server(request, servers):
    """Makes a test part of the contract that both stores keep."""
    return servers(request.param)


@pytest.fixture
def one_server(servers):
    """For what does not depend on the store."""
    return servers("sqlite")


@pytest.fixture(params=["sqlite", "postgres"])
def empty_database(request, postgres, tmp_path):
    return postgres.new_database() if request.param == "postgres" else f"sqlite:///{tmp_path}/team.db"


@pytest.fixture
def new_replica(new_machine):
    replicas = []

    def make(person, **chosen):
        replicas.append(Replica(new_machine(), person, **chosen))
        return replicas[-1]

    yield make
    for each in replicas:
        each.core.close()


@pytest.fixture
def team():
    return unique("acme")
