"""Places and dates the transcripts whose records say neither where nor when they were written."""

import glob
import os
from contextlib import suppress
from functools import partial
from itertools import takewhile

from zm.base.files import signature
from zm.capture.entries import Origin, TranscriptFormat
from zm.capture.lines import MAX_LINE_BYTES
from zm.consent.decisions import Consent
from zm.store.local.store import Store
from zm.store.records import SessionKey

UNKNOWN_FOLDER = ""
_LISTED_AT = "bare transcripts listed at"


class BareTranscripts:
    def __init__(self, store: Store, consent: Consent) -> None:
        self._store = store
        self._consent = consent
        self._openings: dict[str, int] = {}
        # A file that has no cursor yet is younger than this.
        self.listed_at = self._saved = store.journal.note(_LISTED_AT) or 0.0

    def origin(self, path: str, form: TranscriptFormat, *, by_path: bool = False) -> Origin | None:
        """Returns None unless the transcript is bare. Its folder is unknown until a hook has reported its session.

        Only a hook names all of a workspace's folders, so the path counts just for a backfill of earlier sessions.
        """
        session_id = form.bare.session_of(path) if form.bare else None
        if form.bare is None or session_id is None:
            return None
        session = self._store.sessions.get(SessionKey(form.client, session_id))
        if session is None:
            return Origin(session_id, (by_path and form.bare.folder_of(path)) or UNKNOWN_FOLDER, None)
        return Origin(session_id, session.folder, None, session.branch)

    def copied_length(self, path: str, form: TranscriptFormat) -> int:
        """How many bytes at its start repeat an earlier session's transcript, as those of a duplicated chat do.

        Nothing dates them, and only the original says whether they were refused or erased.
        """
        opening, longest = self._opening(path), 0
        for other, (client, _) in self._store.conversations.offsets().items():
            is_alike = client == form.client and other != path and self._opening(other) == opening
            if is_alike and self._started_at(other, form) < self._started_at(path, form):
                with suppress(OSError):
                    longest = max(longest, _common_start(path, other))
        return longest

    def _opening(self, path: str) -> int | None:
        """A hash of its first line, kept so that a long history is not opened again for each transcript."""
        if path not in self._openings:
            with suppress(OSError), open(path, "rb") as file:
                if (line := file.readline(MAX_LINE_BYTES)).endswith(b"\n"):
                    self._openings[path] = hash(line)
        return self._openings.get(path)

    def _started_at(self, path: str, form: TranscriptFormat) -> tuple[float, float]:
        """A session that no hook has reported is from before the install, or has been erased."""
        origin = self.origin(path, form)
        session = origin and self._store.sessions.get(SessionKey(form.client, origin.session_id))
        version = signature(path)
        return (session.started_at, 0) if session else (0, version.changed_ns if version else 0)

    def note_all_read(self, listed_at: float) -> None:
        self.listed_at = listed_at
        if self._saved < self._consent.in_force_since():
            self._store.journal.set_note(_LISTED_AT, listed_at)
            self._saved = listed_at


def _common_start(path: str, other: str) -> int:
    with open(path, "rb") as one, open(other, "rb") as two:
        lines = zip(*(iter(partial(file.readline, MAX_LINE_BYTES), b"") for file in (one, two)), strict=False)
        lengths = [len(line) for line, _ in takewhile(lambda pair: pair[0] == pair[1], lines)]
    # Two chats may well open with the same prompt, but hardly with the same answer too.
    return sum(lengths) if len(lengths) > 1 else 0


def files_of(session_id: str, form: TranscriptFormat, folder: str) -> list[str]:
    patterns = form.bare.patterns if form.bare and "/" not in session_id else ()
    named = [pattern.replace("{}", glob.escape(session_id)) for pattern in patterns]
    return [os.path.join(folder, found) for pattern in named for found in glob.glob(pattern, root_dir=folder)]
