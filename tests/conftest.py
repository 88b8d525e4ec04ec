import gc
import signal
from contextlib import ExitStack, closing, nullcontext

import pytest
from hypothesis import HealthCheck, settings

from support import resources, suites
from support.in_process_machine import InProcessMachine
from support.isolation import isolated
from support.machine import Machine
from support.postgres import PostgresOnDemand

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Run the slow tests too.")


def pytest_configure(config):
    # A shell starts a background job with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "slow(*needs): not in the quick suite; scripts/fetch is run for each need")
    config.addinivalue_line("markers", "processes: its commands and its daemon are real processes")


def _is_quick_run(config):
    """Whoever names a path or a marker has chosen the tests already."""
    return not (config.getoption("all") or config.getoption("markexpr") or config.getoption("file_or_dir"))


@pytest.hookimpl(tryfirst=True)  # Before `-m` looks at the markers.
def pytest_collection_modifyitems(config, items):
    for item in items:
        for marker in suites.markers_for(item):
            item.add_marker(marker)
    if _is_quick_run(config):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_collection_finish():
    gc.freeze()  # A collection that went through every module could make an in-process daemon miss a hook's deadline.


def pytest_terminal_summary(terminalreporter, config):
    if _is_quick_run(config):
        terminalreporter.write_line("These were the quick tests. `scripts/test --all` adds the slow ones.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Unlike a fixture, this also covers the set-up of fixtures that several tests share."""
    with nullcontext() if item.get_closest_marker("slow") else resources.refused():
        return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for marker in item.iter_markers("slow"):
        for name in marker.args:
            resources.need(name)


@pytest.fixture(scope="session")
def empty_home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(autouse=True)
def isolation(request, empty_home):
    """Slow tests keep this process's environment, in which installers and the browser find their settings."""
    with nullcontext() if request.node.get_closest_marker("slow") else isolated(empty_home):
        yield


@pytest.fixture
def new_machine(request, tmp_path):
    """A quick test's first machine runs in this process, unless the test is marked `processes`."""
    needs_processes = any(request.node.get_closest_marker(name) for name in ("slow", "processes"))
    machines = []

    def make(home_name="home"):
        kind = Machine if machines or needs_processes else InProcessMachine
        machines.append(stack.enter_context(closing(kind(tmp_path / str(len(machines)), home_name))))
        return machines[-1]

    with ExitStack() as stack:
        yield make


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
    with ExitStack() as stack:
        yield PostgresOnDemand(stack)
