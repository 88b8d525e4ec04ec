"""Keeps a hand-written file whose memory was forgotten or taken back, so that it can return as it was.

The copy lies in git's own folder. It is not redacted, so it must not enter zero-memory's.
"""

import shutil
from pathlib import Path

from zm.base.files import write_atomically
from zm.memory.repository.entry import key_of
from zm.memory.repository.folder import MemoryFolder
from zm.store.records import Memory

_FOLDER = "zero-memory-forgotten"


def set_aside(git_folder: str, memory: Memory, files: dict[str, bytes]) -> None:
    """`files` are by name, from the top of the checkout."""
    discard(git_folder, memory)
    for name, content in files.items():
        write_atomically(_folder_for(git_folder, memory) / name, content)


def files_set_aside(git_folder: str, memory: Memory) -> dict[str, bytes]:
    folder = MemoryFolder(str(_folder_for(git_folder, memory)))
    return {name: folder.read(name) for name in folder.contents().names_of(memory)}


def discard(git_folder: str, memory: Memory) -> None:
    _remove(_folder_for(git_folder, memory))


def discard_holding(git_folder: str, texts: list[str]) -> None:
    for folder in list(Path(git_folder, _FOLDER).glob("*")):
        if MemoryFolder(str(folder)).names_holding(texts):
            _remove(folder)


def discard_all(git_folder: str) -> None:
    _remove(Path(git_folder, _FOLDER))


def _folder_for(git_folder: str, memory: Memory) -> Path:
    return Path(git_folder).resolve() / _FOLDER / key_of(memory)


def _remove(folder: Path) -> None:
    if folder.is_dir():
        shutil.rmtree(folder)
