"""Private folders, atomic writes and cheap change detection."""

import fcntl
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from zm.base.errors import Forbidden, InvalidInput

_WINDOWS_PATH = re.compile(r"(?:\\\\\?\\)?([A-Za-z]):(?=[\\/])|\\\\wsl(?:\$|\.localhost)\\[^\\]+")


class Signature(NamedTuple):
    """Differs after any change to a file. Unlike its mtime, `changed_ns` cannot be set back."""

    inode: int
    size: int
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Signature":
        return cls(status.st_ino, status.st_size, status.st_ctime_ns)


def signature(path: str | Path) -> Signature | None:
    try:
        return Signature.of(os.stat(path))
    except OSError:
        return None


class TextFile(NamedTuple):
    """The text keeps its BOM and line ends, so that encoding it gives back the same bytes."""

    text: str
    encoding: str


def read_text_file(path: Path) -> TextFile:
    """An absent file is an empty one. Any other fault raises InvalidInput, naming the file."""
    try:
        raw = path.read_bytes()
        encoding = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(raw[:2], "utf-8")
        return TextFile(raw.decode(encoding), encoding)
    except FileNotFoundError:
        return TextFile("", "utf-8")
    except UnicodeDecodeError:
        raise InvalidInput(f"{path}: not UTF-8 text") from None
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}") from None


def start_of(file: Path) -> str:
    """The first words of a small file, or nothing if it cannot be read."""
    try:
        if not file.is_file():
            return ""
        with file.open(encoding="utf-8-sig", errors="replace") as text:
            return text.read(100)
    except OSError:
        return ""


def make_private_folder(folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    found = folder.stat()
    if found.st_uid != os.getuid():
        raise Forbidden(f"{folder} belongs to another user. Take it over with chown, or remove it.")
    if found.st_mode & 0o077:
        folder.chmod(0o700)


def write_atomically(
    path: Path, content: bytes, *, durable: bool = True, last_check: Callable[[], None] | None = None
) -> None:
    """Replace the file, or what it links to, keeping its mode and owner. A new file is private.

    `last_check` runs once the slow part is over, and calls the replacement off by raising.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(0o700, parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            if target.exists():
                before = target.stat()
                os.fchmod(file.fileno(), stat.S_IMODE(before.st_mode))
                if os.getuid() == 0:
                    os.fchown(file.fileno(), before.st_uid, before.st_gid)
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
                if hasattr(fcntl, "F_FULLFSYNC"):  # On macOS, fsync leaves the data in the drive's own cache.
                    with suppress(OSError):  # A network volume lacks it.
                        fcntl.fcntl(file, fcntl.F_FULLFSYNC)
        if last_check:
            last_check()
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes threads and processes take turns at reading, changing and writing the files of a folder.

    The folder itself is locked, since an atomic write replaces a file together with its lock. It is not reentrant.
    """
    folder.mkdir(0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def as_seen_from_wsl(path: str) -> str:
    """Converts a path that a client on Windows has recorded. Any other is returned as it is."""
    start = None if path.startswith("/") else _WINDOWS_PATH.match(path)
    if start is None:
        return path
    return (f"/mnt/{start[1].lower()}" if start[1] else "") + path[start.end() :].replace("\\", "/")


def real_path(path: str) -> str:
    """Resolves links and, where the file system ignores case as those of macOS do, gives each name its own case."""
    real = os.path.realpath(path)
    parent, name = os.path.split(real)
    try:
        ignores_case = name != name.swapcase() and os.path.samefile(real, os.path.join(parent, name.swapcase()))
    except OSError:
        ignores_case = False
    if not ignores_case:
        return real if name != name.swapcase() or parent == real else os.path.join(real_path(parent), name)
    parent = real_path(parent)
    return os.path.join(parent, _name_as_listed(parent, name, os.stat(real).st_ino))


@lru_cache(maxsize=1024)
def _name_as_listed(folder: str, name: str, _inode: int) -> str:
    try:
        names = os.listdir(folder)
    except OSError:
        return name
    return name if name in names else next((each for each in names if each.casefold() == name.casefold()), name)


def upwards(folder: str) -> Iterator[str]:
    """The folder, then each one above it."""
    while True:
        yield folder
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
