"""Shows on a terminal that a step is still going, once it has taken long enough to be noticed."""

import sys
import threading
from typing import TYPE_CHECKING, Self

from zm.cli.connection import Json, call
from zm.cli.output import note

if TYPE_CHECKING:
    from rich.progress import Progress

_UNNOTICED_SECONDS = 0.7


class ProgressBar:
    def __init__(self, step: str) -> None:
        self._latest = step, 0, 0
        self._bar: Progress | None = None
        self._timer = threading.Timer(_UNNOTICED_SECONDS, self._appear)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._bar:
            self._bar.stop()

    def update(self, step: str, done: int, total: int) -> None:
        """A total of 0 is unknown."""
        self._latest = step, done, total
        if self._bar:
            self._bar.update(self._bar.task_ids[0], description=step, completed=done, total=total or None)

    def _appear(self) -> None:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        if console.is_dumb_terminal:
            note(f"{self._latest[0]}...")
            return
        # Without colour the bar cannot pulse, so the spinner and the clock show that the step is alive.
        columns = progress.SpinnerColumn(), *progress.Progress.get_default_columns()[:3], progress.TimeElapsedColumn()
        bar = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)
        bar.add_task("", total=None)
        self._bar = bar
        self.update(*self._latest)
        bar.start()
        console.show_cursor(True)  # Or a kill would leave it hidden.


def call_with_progress(step: str, command: str, /, **given: object) -> Json:
    """The daemon may go on to name steps of its own."""
    try:
        with ProgressBar(step) as bar:
            return call(command, bar.update, **given)
    except KeyboardInterrupt:
        note("\nThe daemon may still finish any change that it had begun.")
        raise
