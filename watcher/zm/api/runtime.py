"""One installation at work: its files, its clock, its settings, and its core once the store opens.

The daemon has one. So can a test, in its own process: without `start_workers` nothing runs in the background, and an
operation that waits for a worker does that worker's step itself.
"""

import contextvars
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from zm.api.core import Core
from zm.base import clock
from zm.base.errors import StoreError, ZmError
from zm.base.other_variables import translated
from zm.base.paths import Paths
from zm.base.priority import Foreground
from zm.base.settings import LoadedSettings, load_settings
from zm.search import model_files


class Runtime:
    def __init__(
        self,
        paths: Paths,
        machine_clock: clock.Clock = clock.SYSTEM,
        variables: Mapping[str, str] | None = None,
        *,
        start_workers: bool = False,
        stop: Callable[[], None] = lambda: None,
        is_resting: bool = False,
    ) -> None:
        """`variables` hold for every request. `stop` asks the process to end, as when its store has been replaced.

        One that `is_resting` has checked its store already, and loads the embedding model only when that is needed.
        """
        self.paths = paths
        self.clock = machine_clock
        self.stop = stop
        self.foreground = Foreground()
        self._variables = _overrides(variables or {})
        self._starts_workers = start_workers
        self._is_resting = is_resting
        self._core: Core | None = None
        self._opening = threading.Lock()

    def settings(self, variables: Mapping[str, str] | None = None) -> LoadedSettings:
        """A caller's variables count above the runtime's own."""
        return load_settings(self.paths.config_file, self._variables | _overrides(variables or {}))

    def core(self) -> Core:
        """Raises StoreError, and tries again next time."""
        with self._opening:
            if self._core is None:
                # The workers inherit the context in which they start, so it must hold nothing of a request's.
                self._core = contextvars.Context().run(self._open)
            if not self._core.store.is_in_place():
                self.stop()
                raise StoreError(f"The store {self.paths.store_file} was deleted or replaced while in use. Try again.")
            return self._core

    def adopt_model(self, folder: Path) -> None:
        """Loads the embedding model from where a command has found it, unless one is loaded already."""
        with suppress(ZmError, OSError):  # The command itself reports a store that does not open.
            self.core().encoder.use(folder)
            model_files.keep_record(self.paths.model_record, folder)

    def await_hooks(self) -> None:
        """A hook is answered first and recorded afterwards. What follows on its heels should see the record."""
        self.foreground.give_way(seconds=0.5)

    def may_rest(self) -> bool:
        core = self._core
        return core is not None and core.store.is_known_sound() and not any(each.is_busy for each in core.workers)

    def close(self, *, is_final: bool = True) -> None:
        if self._core:
            self.await_hooks()
            self._core.close(is_final=is_final)

    def _open(self) -> Core:
        clock.use(self.clock)
        core = Core(self.paths, self.clock, self.foreground, self.settings)
        chosen = self.settings().settings.model_dir
        folder = Path(os.path.expanduser(chosen)) if chosen else model_files.find(self.paths.model_record)
        if self._is_resting:
            core.store.take_as_verified()
        if self._starts_workers:
            core.start()
        core.encoder.use(folder, at_once=not self._is_resting)
        return core


def _overrides(variables: Mapping[str, str]) -> dict[str, str]:
    return translated(variables) | {name: value for name, value in variables.items() if name.startswith("ZM_")}
