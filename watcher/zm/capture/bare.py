"""Places and dates the transcripts whose records say neither where nor when they were written."""

import os

from zm.capture.consent import Consent
from zm.capture.entries import Origin, TranscriptFormat
from zm.store.protocol import Store
from zm.store.records import SessionKey

UNKNOWN_FOLDER = ""
_LISTED_AT = "bare transcripts listed at"


class BareTranscripts:
    def __init__(self, store: Store, consent: Consent) -> None:
        self._store = store
        self._consent = consent
        # A file that has no cursor yet is younger than this.
        self.listed_at = self._saved = store.journal.note(_LISTED_AT) or 0.0

    def origin(self, path: str, form: TranscriptFormat) -> Origin | None:
        """None unless it is a bare transcript. Its folder is unknown until a hook has reported its session."""
        session_id = form.bare.session_of(path) if form.bare else None
        if session_id is None:
            return None
        session = self._store.sessions.get(SessionKey(form.client, session_id))
        if session is None:
            return Origin(session_id, UNKNOWN_FOLDER, None)
        return Origin(session_id, session.folder, None, session.branch)

    def note_all_read(self, listed_at: float) -> None:
        self.listed_at = listed_at
        if self._saved < self._consent.in_force_since():
            self._store.journal.set_note(_LISTED_AT, listed_at)
            self._saved = listed_at


def files_of(session_id: str, form: TranscriptFormat, folder: str) -> list[str]:
    import glob

    patterns = form.bare.patterns if form.bare and "/" not in session_id else ()
    named = [pattern.replace("{}", glob.escape(session_id)) for pattern in patterns]
    return [os.path.join(folder, found) for pattern in named for found in glob.glob(pattern, root_dir=folder)]
