"""The memory files of one checkout."""

import os
import re
import stat
import threading
import unicodedata
from collections.abc import Collection
from pathlib import Path, PurePath
from typing import NamedTuple

from zm.base.errors import InvalidInput
from zm.base.files import Signature, write_atomically
from zm.base.redaction import redact
from zm.base.text import clip, one_line, printable, storable
from zm.memory.drafts import gist_of
from zm.memory.repository.entry import LARGEST_BYTES, Entry, encoding_of, key_of, parse_entry
from zm.memory.repository.rewriting import rewritten
from zm.memory.repository.storage import FOLDER, MEMORIES
from zm.store.records import Memory

# Hooks wait for the files to be parsed, and match each path against every file that the agent touches.
MOST_FILES = 1000
MOST_BYTES = 1_000_000
MOST_PATHS = 5000
_LIMITS = f"the limits are {MOST_FILES:,} files, {MOST_BYTES:,} bytes and {MOST_PATHS:,} paths in all"
_MOST_LOOKED_AT = 5000
_MOST_PROBLEMS = 10


class Contents(NamedTuple):
    entries: dict[str, Entry]  # By path from the top of the checkout.
    problems: tuple[str, ...]
    overflows: bool = False
    unread: frozenset[str] = frozenset()  # The files and folders that are there, but were skipped.

    def names_of(self, memory: Memory) -> list[str]:
        key = key_of(memory)
        return [name for name, entry in self.entries.items() if key_of(entry) == key]

    def skips(self, name: str | None) -> bool:
        """Whether the file may still be there, although it could not be read."""
        return bool(name and self.unread and not self.unread.isdisjoint([name, *map(str, PurePath(name).parents)]))


NOTHING = Contents({}, ())


class MemoryFolder:
    def __init__(self, root: str) -> None:
        self._root = root
        self._read: dict[str, tuple[Signature, Entry | str]] = {}
        self._reading = threading.Lock()  # So that hooks which arrive together do not each parse every file.

    def contents(self) -> Contents:
        """This costs a stat for each file that is unchanged."""
        names, problems = self._names()
        entries, read, size, paths, overflows = {}, {}, 0, 0, False
        unread = {folder for folder, _ in problems}
        with self._reading:
            for count, name in enumerate(names, 1):
                if not (found := self._look_at(name)):
                    continue
                version, result = read[name] = found
                size += version.size if version.size <= LARGEST_BYTES else 0
                paths += len(result.paths) if isinstance(result, Entry) else 0
                if overflows := count > MOST_FILES or size > MOST_BYTES or paths > MOST_PATHS:
                    problems.insert(0, (f"{name} and those after it", _LIMITS))
                    unread.update(names[count - 1 :])
                    break
                if isinstance(result, Entry):
                    entries[name] = result
                else:
                    problems.append((name, result))
                    unread.add(name)
            self._read = read
        shown = (f"Skipped {printed(name)}: {printed(why).rstrip('.')}." for name, why in problems[:_MOST_PROBLEMS])
        return Contents(entries, tuple(shown), overflows, frozenset(unread))

    def read(self, name: str) -> bytes:
        return _read_plain_file(self._path_of(name))

    def files_of(self, memory: Memory) -> dict[str, bytes]:
        return {name: self.read(name) for name in self.contents().names_of(memory)}

    def create(self, memory: Memory, content: bytes, wanted_name: str | None) -> str:
        """Writes a new file, under the wanted name if that is free. Returns its name."""
        if key_of(parse_entry(content)) != key_of(memory):
            raise InvalidInput("its text would not read back the same")
        name = wanted_name or _name_for(memory)
        while os.path.lexists(Path(self._root, name)):  # It has since been edited into another memory.
            name = f"{name.rpartition('.')[0]}-{os.urandom(4).hex()}.md"
        self._write_within_limits(name, content, None)
        return name

    def rewrite(self, name: str, memory: Memory) -> None:
        """Makes the file say what the memory says, and keeps all else in it."""
        before = self.read(name)
        if (after := rewritten(before, memory)) != before:
            self._write_within_limits(name, after, before)

    def remove(self, name: str) -> None:
        self._path_of(name).unlink(missing_ok=True)

    def names_holding(self, texts: Collection[str]) -> list[str]:
        """Returns the files that state one of the texts, even those that are past the limits or malformed."""
        gists, found = set(map(gist_of, texts)), []
        for name in self._names()[0]:
            match self._look_at(name):
                case (_, Entry() as entry) if gist_of(entry.content) in gists:
                    found.append(name)
                case (_, str()) if self._quotes(name, texts):
                    found.append(name)
        return found

    def _quotes(self, name: str, texts: Collection[str]) -> bool:
        try:
            raw = self.read(name)
        except (InvalidInput, OSError):
            return False
        lines = set(map(gist_of, raw.decode(encoding_of(raw), errors="replace").lstrip("\ufeff").splitlines()))
        return any(all(gist_of(line) in lines for line in text.splitlines() if line.strip()) for text in texts)

    def _write_within_limits(self, name: str, content: bytes, before: bytes | None) -> None:
        file, readable = self._path_of(name), self.contents().entries.keys() | {name}
        for folder in reversed([each for each in file.parents if not each.is_dir()]):
            folder.mkdir()
            folder.chmod(0o755)  # Like the rest of a checkout. The daemon's own files are private.
        write_atomically(file, content)
        if before is None:
            file.chmod(0o644)
        if not readable <= self.contents().entries.keys():  # It would not be read, or would push another out.
            if before is None:
                file.unlink()
            else:
                write_atomically(file, before)
            raise InvalidInput(f"{MEMORIES} is full: {_LIMITS}")

    def _path_of(self, name: str) -> Path:
        file = Path(self._root, name)
        if os.path.realpath(file) != str(file):
            raise InvalidInput(f"{MEMORIES} is a link")
        return file

    def _names(self) -> tuple[list[str], list[tuple[str, str]]]:
        names, problems, folders, looked_at = [], [], [MEMORIES], 0
        if any(os.path.islink(os.path.join(self._root, each)) for each in (FOLDER, MEMORIES)):
            return [], [(MEMORIES, "it is a link")]
        for folder in folders:
            try:
                with os.scandir(os.path.join(self._root, folder)) as found:
                    for each in found:
                        if (looked_at := looked_at + 1) > _MOST_LOOKED_AT:
                            return [], [(MEMORIES, f"it holds more than {_MOST_LOOKED_AT:,} files and folders")]
                        if each.name.startswith("."):
                            continue
                        if each.is_dir(follow_symlinks=False):
                            folders.append(f"{folder}/{each.name}")
                        elif each.name.lower().endswith(".md"):
                            names.append(f"{folder}/{each.name}")
            except FileNotFoundError:
                pass
            except OSError as error:
                problems.append((folder, str(error.strerror)))
        return sorted(names), problems

    def _look_at(self, name: str) -> tuple[Signature, Entry | str] | None:
        path = os.path.join(self._root, name)
        try:
            found = os.lstat(path)
        except OSError:
            return None
        version, before = Signature.of(found), self._read.get(name)
        if before and before[0] == version:
            return before
        if not stat.S_ISREG(found.st_mode):
            return version, "it is a link, or not a plain file"
        try:
            return version, parse_entry(_read_plain_file(path))
        except OSError as error:
            return version, str(error.strerror)
        except InvalidInput as error:
            return version, str(error)


def _read_plain_file(path: str | Path) -> bytes:
    """Reads one byte more than a file may have, so that the parser can tell that it is too large."""
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read(LARGEST_BYTES + 1)


def _name_for(memory: Memory) -> str:
    """The id's random part keeps two branches from choosing one name."""
    plain = unicodedata.normalize("NFKD", memory.content[:200]).encode("ascii", "ignore").decode().lower()
    slug = "-".join(re.findall("[a-z0-9]+", plain)[:6])[:50].strip("-")
    return f"{MEMORIES}/{slug or memory.kind}-{memory.id[4:12]}.md"


def printed(text: str) -> str:
    """Makes a file's name, or a complaint about the file, safe to show."""
    return clip(one_line(printable(redact(storable(text)))), 200)
