import pytest

from support.in_process import InProcess


@pytest.fixture
def local(machine):
    opened = InProcess(machine)
    yield opened
    opened.close()
