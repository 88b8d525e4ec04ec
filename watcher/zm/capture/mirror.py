"""Transcripts that the daemon writes for a client which has none to tail. They hold only what has consent, redacted."""

import hashlib
import os
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import orjson

from zm.base import clock
from zm.base.files import make_private_folder
from zm.base.redaction import redact
from zm.base.times import DAY
from zm.capture.entries import Action, ActionKind, Entry, Message, Origin, Reading, Record, Result, TranscriptFormat
from zm.capture.lines import fingerprint, lines_from
from zm.capture.rows import cleaned
from zm.consent.decisions import Consent
from zm.projects.places import locate
from zm.store.local.conversations import Conversations
from zm.store.records import Cursor

_PLAIN_ID = re.compile(r"\w[\w.-]{0,100}", re.ASCII)
# A store that is restored from a backup reads them again.
_DAYS_KEPT = 7
_MOST_BYTES = 50 << 20


def mirror_folder(state: Path, client: str) -> Path:
    return state / f"{client}-transcripts"


def mirror_file(state: Path, client: str, session_id: str) -> Path:
    is_plain = _PLAIN_ID.fullmatch(session_id)
    name = session_id if is_plain else hashlib.blake2b(session_id.encode(), digest_size=16).hexdigest()
    return mirror_folder(state, client) / f"{name}.jsonl"


def new_key() -> str:
    """Returns a random key, which suits an entry that is sent only once."""
    return os.urandom(16).hex()


class Mirror:
    def __init__(self, state: Path, consent: Consent) -> None:
        self._state = state
        self._consent = consent
        self._writing = threading.Lock()

    def append(self, client: str, entries: Sequence[Entry]) -> list[Path]:
        """Returns the files that grew. Raises OSError, after which the same entries can be given again."""
        lines: dict[Path, bytes] = {}
        places = {folder: locate(folder) for folder in {entry.origin.folder for entry in entries}}
        permits = {
            (folder, session_id): self._consent.permit(places[folder], reach_back=False, session_id=session_id)
            for folder, session_id in {(entry.origin.folder, entry.origin.session_id) for entry in entries}
        }
        # A plugin may have held these back for any length of time, so they need consent now as well as when they claim.
        arrived_at = self._consent.now()
        for entry in entries:
            origin, now = entry.origin, clock.now()
            at, branch = min(origin.at or now, now), places[origin.folder].branch
            if permits[origin.folder, origin.session_id].admits(at, (arrived_at, arrived_at)):
                record = _record(client, origin._replace(at=at, branch=branch and redact(branch)), cleaned(entry))
                file = mirror_file(self._state, client, origin.session_id)
                lines[file] = lines.get(file, b"") + orjson.dumps(record) + b"\n"
        with self._writing:
            for file, content in lines.items():
                _append(file, content)
        return list(lines)

    def prune(self, stored: Conversations, *, keep_recent: bool = True) -> list[Path]:
        """Deletes only files that the store has read to their end. Returns the others that should go."""
        with self._writing:
            found = [(file, file.stat()) for file in self._state.glob(f"{mirror_folder(Path(), '*')}/*.jsonl")]
        unread, total = [], 0
        for file, status in sorted(found, key=lambda each: -each[1].st_mtime):
            total += status.st_size
            if keep_recent and total <= _MOST_BYTES and clock.now() - status.st_mtime < _DAYS_KEPT * DAY:
                continue
            with self._writing, suppress(FileNotFoundError):
                cursor = stored.cursor(os.path.realpath(file))
                if cursor and _is_read(file, cursor):
                    file.unlink()
                else:
                    unread.append(file)
        return unread


def _is_read(path: Path, cursor: Cursor) -> bool:
    with path.open("rb") as file:
        is_same_file = fingerprint(file, cursor.offset) == cursor.fingerprint
        return is_same_file and next(lines_from(file, cursor.offset), None) is None


def _append(path: Path, content: bytes) -> None:
    make_private_folder(path.parent)
    with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
        size = os.fstat(file.fileno()).st_size
        # A full disk or a kill may have left half a line.
        is_torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" + content if is_torn else content)


def _record(client: str, origin: Origin, entry: Entry) -> Record:
    fields = {name: value for name, value in entry._asdict().items() if name not in ("origin", "former_key", "kept")}
    known = {name: getattr(origin, name) for name in ("session_id", "folder", "at", "branch", "session_folder")}
    return {"mirror": client, "type": type(entry).__name__.lower(), **known, **fields}


class _Reader:
    def __init__(self, _reading: Reading) -> None:
        pass

    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        origin = Origin(str(record["session_id"]), str(record["folder"]), float(record["at"]), record["branch"])
        match record:
            case {"type": "message", "key": str(key), "role": str(role), "text": str(text)}:
                return [Message(origin, key, role, text)]
            case {"type": "action", "key": str(key), "kind": kind, "subject": str(subject)}:
                return [Action(origin, key, ActionKind(kind), subject)]
            case {"type": "result", "key": str(key), "kind": kind, "failed": bool(failed), "output": str(output)}:
                return [Result(origin, key, ActionKind(kind), failed, output, record["exit_code"])]
        return None


def mirror_format(client: str) -> TranscriptFormat:
    return TranscriptFormat(
        client, lambda _home: [], lambda record: record.get("mirror") == client, _Reader, is_mirror=True
    )


def no_transcripts(client: str) -> TranscriptFormat:
    """Returns the format of a client that is not captured."""
    return TranscriptFormat(client, lambda _home: [], lambda _record: False, _Reader)
