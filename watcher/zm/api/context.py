"""What every kind of request needs: the settings, and the core if the store opens."""

import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from zm.api.core import Core
from zm.base.errors import StoreError
from zm.base.other_variables import translated
from zm.base.paths import Paths
from zm.base.priority import Foreground
from zm.base.settings import LoadedSettings, load_settings
from zm.search import model_files


class Context:
    def __init__(self, paths: Paths, stop: Callable[[], None]) -> None:
        self.stop = stop
        self.paths = paths
        self.foreground = Foreground()
        self._own_variables = {name: value for name, value in os.environ.items() if name.startswith("ZM_")}
        self._core: Core | None = None
        self._opening = threading.Lock()

    def settings(self, variables: Mapping[str, str] | None = None) -> LoadedSettings:
        """A caller's variables count above those with which the daemon was started."""
        overrides = {name: value for name, value in (variables or {}).items() if name.startswith("ZM_")}
        return load_settings(self.paths.config_file, self._own_variables | translated(variables or {}) | overrides)

    def core(self) -> Core:
        """Raises StoreError, and tries again next time."""
        with self._opening:
            if self._core is None:
                self._core = Core(self.paths, self.foreground, self.settings)
                self._core.start()
                self._core.encoder.use(self._model_folder())
            if not self._core.store.is_in_place():
                self.stop()
                raise StoreError(f"The store {self.paths.store_file} was deleted or replaced while in use. Try again.")
            return self._core

    def await_hooks(self) -> None:
        """A hook is answered first and recorded afterwards. What follows on its heels should see the record."""
        self.foreground.give_way(seconds=0.5)

    def close(self) -> None:
        if self._core:
            self.await_hooks()
            self._core.close()

    def _model_folder(self) -> Path | None:
        if chosen := self.settings().settings.model_dir:
            return Path(chosen).expanduser()
        return model_files.find(self.paths.model_record)
