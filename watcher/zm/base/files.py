"""Private folders, atomic writes and cheap change detection."""

import fcntl
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from zm.base.errors import Forbidden, InvalidInput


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


def upwards(folder: str) -> Iterator[str]:
    """The folder, then each one above it."""
    while True:
        yield folder
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
