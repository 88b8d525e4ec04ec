"""Shows that a text is in no command line, where every user of the machine could read it."""

import threading
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def in_no_arguments(text):
    """Watches the command lines of all processes that the test starts."""
    seen, stop = set(), threading.Event()

    def watch():
        while not stop.wait(0.05):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    seen.add(" ".join(process.cmdline()))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
    assert seen and [each for each in seen if text in each] == []
