"""The memory files of one checkout."""

import os
import re
import stat
import threading
import unicodedata
from pathlib import Path
from typing import NamedTuple

from zm.base.errors import InvalidInput, ZmError
from zm.base.files import Signature, write_atomically
from zm.base.text import clip, one_line, printable, storable
from zm.memory.redaction import redact
from zm.memory.repository.entry import LARGEST_BYTES, Entry, key_of, parse_entry, render_entry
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


NOTHING = Contents({}, ())


class MemoryFolder:
    def __init__(self, root: str) -> None:
        self._root = root
        self._read: dict[str, tuple[Signature, Entry | str]] = {}
        self._reading = threading.Lock()  # So that hooks which arrive together do not each parse every file.

    def contents(self) -> Contents:
        """Costs a stat for each file that is unchanged."""
        names, problems = self._names()
        entries, read, size, paths, overflows = {}, {}, 0, 0, False
        with self._reading:
            for count, name in enumerate(names, 1):
                if not (found := self._look_at(name)):
                    continue
                version, result = read[name] = found
                size += version.size if version.size <= LARGEST_BYTES else 0
                paths += len(result.paths) if isinstance(result, Entry) else 0
                if overflows := count > MOST_FILES or size > MOST_BYTES or paths > MOST_PATHS:
                    problems.insert(0, (f"{name} and those after it", _LIMITS))
                    break
                if isinstance(result, Entry):
                    entries[name] = result
                else:
                    problems.append((name, result))
            self._read = read
        shown = (f"Skipped {_shown(name)}: {_shown(why).rstrip('.')}." for name, why in problems[:_MOST_PROBLEMS])
        return Contents(entries, tuple(shown), overflows)

    def write(self, memory: Memory, name: str | None) -> str:
        """Over the named file, or else to a new one. Returns its name."""
        content = render_entry(memory)
        if key_of(parse_entry(content)) != key_of(memory):
            raise InvalidInput("its text would not read back the same")
        is_new = name is None
        if name is None:
            # The id's random part keeps two branches from choosing one name.
            plain = unicodedata.normalize("NFKD", memory.content[:200]).encode("ascii", "ignore").decode().lower()
            slug = "-".join(re.findall("[a-z0-9]+", plain)[:6])[:50].strip("-")
            name = f"{MEMORIES}/{slug or memory.kind}-{memory.id[4:12]}.md"
            while os.path.lexists(Path(self._root, name)):  # It has since been edited into another memory.
                name = f"{name[:-11]}{os.urandom(4).hex()}.md"
        file = Path(self._root, name)
        if os.path.realpath(file) != str(file):
            raise InvalidInput(f"{MEMORIES} is a link")
        for folder in (Path(self._root, FOLDER), file.parent):
            if not folder.is_dir():
                folder.mkdir()
                folder.chmod(0o755)  # Like the rest of a checkout. The daemon's own files are private.
        write_atomically(file, content)
        file.chmod(0o644)
        if is_new and ((now := self.contents()).overflows or name not in now.entries):
            file.unlink()  # It would not be read, or would push another out.
            raise InvalidInput(f"{MEMORIES} is full: {_LIMITS}")
        return name

    def remove(self, name: str) -> None:
        try:
            Path(self._root, name).unlink(missing_ok=True)
        except OSError as error:
            raise ZmError(f"{_shown(name)} cannot be removed: {error.strerror}. Delete it yourself.") from None

    def _names(self) -> tuple[list[str], list[tuple[str, str]]]:
        names, problems, folders, looked_at = [], [], [MEMORIES], 0
        if os.path.islink(os.path.join(self._root, MEMORIES)):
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
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                return version, parse_entry(file.read(LARGEST_BYTES + 1))
        except OSError as error:
            return version, str(error.strerror)
        except InvalidInput as error:
            return version, str(error)


def _shown(text: str) -> str:
    return clip(one_line(printable(redact(storable(text)))), 200)
