"""Each checkout's last session briefing, which the hook shim serves when no daemon answers."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import orjson

from zm.base.files import write_atomically
from zm.projects.places import Place
from zm_shims.offline import CACHE_FOLDER, cache_name

# Room for the line with which the shim marks it as offline.
OFFLINE_HEADER_SIZE = 100
_MOST_FILES = 200


class BriefingCache:
    def __init__(self, state: Path) -> None:
        self._folder = state / CACHE_FOLDER
        self._lock = threading.Lock()

    def save(self, place: Place, text: str, now: float, lifetime: float, *, checkouts: Sequence[str] = ()) -> None:
        """`checkouts` are the project's other clones, in which the shim must look for an ignore marker too."""
        content = {
            "root": place.root,
            "checkouts": [place.main_root, *checkouts],
            "text": text,
            "cached_at": now,
            "expires_at": now + lifetime,
        }
        file = self._folder / cache_name(place.root)
        with self._lock, suppress(OSError):
            is_new = not file.exists()
            write_atomically(file, orjson.dumps(content), durable=False)
            if is_new:
                for old in sorted(self._folder.iterdir(), key=lambda each: each.stat().st_mtime)[:-_MOST_FILES]:
                    old.unlink()

    def drop(self, place: Place) -> None:
        with self._lock:
            (self._folder / cache_name(place.root)).unlink(missing_ok=True)

    def drop_all(self) -> None:
        with self._lock:
            for file in self._folder.glob("*"):
                file.unlink()

    def drop_mentions(self, memory_id: str) -> None:
        """A memory that was retired must not come back through the cache."""
        with self._lock:
            for file in self._folder.glob("*"):
                content = file.read_bytes()
                # A rule is shown without its id.
                if memory_id.encode() in content or b"STANDING RULES" in content:
                    file.unlink()
