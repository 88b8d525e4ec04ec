"""The memory files of one checkout."""

import os
import re
import stat
import unicodedata
from pathlib import Path
from typing import NamedTuple

from zm.base.errors import InvalidInput, ZmError
from zm.base.files import Signature, write_atomically
from zm.base.text import clip, one_line, printable, storable
from zm.memory.redaction import redact
from zm.memory.repository.entry import LARGEST_BYTES, Entry, key_of, parse_entry, render_entry
from zm.memory.repository.storage import MEMORIES
from zm.store.records import Memory

MOST_FILES = 1000
_MOST_LOOKED_AT = 5000


class Contents(NamedTuple):
    entries: dict[str, Entry]  # By path from the top of the checkout.
    problems: tuple[str, ...]


NOTHING = Contents({}, ())


class MemoryFolder:
    def __init__(self, root: str) -> None:
        self._root = root
        self._read: dict[str, tuple[Signature, Entry | str]] = {}

    def contents(self) -> Contents:
        """Costs a stat for each file that is unchanged."""
        names, problems = self._names()
        self._read = {name: found for name in names[:MOST_FILES] if (found := self._look_at(name))}
        problems += [(name, result) for name, (_, result) in self._read.items() if isinstance(result, str)]
        if len(names) > MOST_FILES:
            problems.append((f"{names[MOST_FILES]} and those after it", f"the limit is {MOST_FILES:,} files"))
        return Contents(
            {name: result for name, (_, result) in self._read.items() if isinstance(result, Entry)},
            tuple(f"Skipped {_shown(name)}: {_shown(reason).rstrip('.')}." for name, reason in problems),
        )

    def write(self, memory: Memory, name: str | None) -> str:
        """Over the named file, or else to a new one. Returns its name."""
        content = render_entry(memory)
        if key_of(parse_entry(content)) != key_of(memory):
            raise InvalidInput("its text would not read back the same")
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
        if not file.parent.is_dir():
            file.parent.mkdir()
            file.parent.chmod(0o755)  # Like the rest of a checkout. The daemon's own files are private.
        write_atomically(file, content)
        file.chmod(0o644)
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
        version, before = Signature(found.st_ino, found.st_size, found.st_ctime_ns), self._read.get(name)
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
