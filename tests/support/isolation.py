"""Keeps a test that runs the product in this process away from the developer's home, and from the next test."""

import os
import sys
import threading
from contextlib import chdir, contextmanager
from functools import cache
from unittest import mock

_THREAD_END_SECONDS = 10
_CachedFunction = type(cache(print))


@contextmanager
def isolated(home):
    kept = {name: value for name, value in os.environ.items() if name.startswith(("PYTEST_", "ZM_TEST_", "TMPDIR"))}
    environment = kept | {"HOME": str(home), "PATH": os.environ.get("PATH", os.defpath), "HF_HUB_OFFLINE": "1"}
    threads = set(threading.enumerate())
    with mock.patch.dict(os.environ, environment, clear=True), chdir(os.getcwd()):
        yield
        for thread in set(threading.enumerate()) - threads:
            thread.join(_THREAD_END_SECONDS)
            assert not thread.is_alive(), f"The test has left a thread running: {thread.name}"
    _clear_caches()


def _clear_caches():
    """The bounded ones hold what was read from files. The others hold constants, such as word lists."""
    for name, module in list(sys.modules.items()):
        if name.startswith("zm."):
            for value in vars(module).values():
                if isinstance(value, _CachedFunction) and value.cache_parameters()["maxsize"]:
                    value.cache_clear()
