"""Keeps a hand-written file whose memory was forgotten or taken back, so that it can return with its comments.

The copies are redacted like all else that is stored. They lie in the data folder, where an erasure and a purge find
them whatever has become of the checkout.
"""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from zm.base.errors import ZmError
from zm.base.files import read_text_file, write_atomically
from zm.base.redaction import redact
from zm.memory.repository.entry import encoding_of
from zm.memory.repository.folder import MemoryFolder
from zm.store.records import Memory

SET_ASIDE_NAME = "forgotten-files"


class SetAsideFiles:
    """Each memory has a folder that is named after its id, and is laid out like a checkout."""

    def __init__(self, data_folder: Path) -> None:
        self._top = data_folder.resolve() / SET_ASIDE_NAME

    def keep(self, memory_id: str, files: dict[str, bytes]) -> None:
        """Takes the files by their paths from the top of the checkout."""
        self.discard(memory_id)
        for name, content in files.items():
            if redact(name) == name:
                encoding = encoding_of(content)
                write_atomically(self._top / memory_id / name, redact(content.decode(encoding)).encode(encoding))

    def files_of(self, memory: Memory) -> dict[str, bytes]:
        return MemoryFolder(str(self._top / memory.id)).files_of(memory)

    def discard(self, memory_id: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._top / memory_id)

    def tidy(self, is_stored: Callable[[str], object]) -> None:
        """Drops the copies whose memory is gone, and those in which today's redaction finds more than the last did."""
        for folder in list(self._top.glob("*")):
            with suppress(OSError, ZmError):
                texts = [read_text_file(file).text for file in folder.rglob("*") if file.is_file()]
                if not is_stored(folder.name) or any(redact(text) != text for text in texts):
                    self.discard(folder.name)
