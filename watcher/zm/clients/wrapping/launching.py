"""Becomes another program, so that the terminal, signals and exit code are its own."""

import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

# After exec, nothing of this process is left to tidy up.
_REMOVE_WHEN_ORPHANED = """
import contextlib, os, shutil, subprocess, sys, time
while os.getppid() == int(sys.argv[1]):
    time.sleep(0.1)
with contextlib.suppress(OSError), open(os.path.join(sys.argv[2], "afterwards"), "rb") as command:
    subprocess.run(command.read().split(b"\\0"))
shutil.rmtree(sys.argv[2], ignore_errors=True)
"""


@dataclass
class Launch:
    arguments: list[str]
    environment: dict[str, str]
    warnings: list[str] = field(default_factory=list)  # For the user, before the program starts.
    _folder: Path | None = None

    def file(self, name: str, text: str) -> Path:
        """Writes a private file, which is removed when the program ends, however it ends."""
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="zm-wrap-"))
            remover = [sys.executable, "-I", "-S", "-c", _REMOVE_WHEN_ORPHANED, str(os.getpid()), str(self._folder)]
            subprocess.Popen(remover, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True)
        file = self._folder / name
        file.touch(0o600)
        file.write_text(text, encoding="utf-8", errors="surrogateescape")
        return file

    def afterwards(self, *command: object) -> None:
        """Has one command run when the program has ended, before its files are removed."""
        self.file("afterwards", "\0".join(map(str, command)))

    def add(self, *arguments: object) -> None:
        self.arguments[:0] = map(str, arguments)

    def become(self, program: str, name: str) -> NoReturn:
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve(program, [name, *self.arguments], self.environment)
