"""Finds the clients' own transcripts that hold secrets. It changes none of them, and keeps nothing of what it reads."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from zm.base.redaction import redact
from zm.capture.bare import UNKNOWN_FOLDER
from zm.capture.entries import Origin, TranscriptFormat
from zm.capture.parsing import MALFORMED, reading_of, records_of
from zm.consent.decisions import Consent
from zm.projects.places import locate

# These hold ids, pictures and a model's sealed reasoning, which look random and are no secrets of the user's.
_OPAQUE = frozenset(["key", "signature", "thoughtSignature", "encrypted_content", "data", "base64", "image_url"])


def holds_secret(value: object, give_way: Callable[[], None]) -> bool:
    """Returns whether redaction would change any text in a JSON value."""
    waiting = [value]
    give_way()
    for each in waiting:
        if isinstance(each, dict):
            waiting += [inner for name, inner in each.items() if name not in _OPAQUE or not isinstance(inner, str)]
        elif isinstance(each, list):
            waiting += each
        elif isinstance(each, str) and redact(each) != each:
            return True
    return False


class SecretSearch:
    """The user has asked for it, so it needs no consent to capture. It does stop at a refusal."""

    def __init__(self, consent: Consent, give_way: Callable[[], None]) -> None:
        self._consent = consent
        self._give_way = give_way
        self._is_refused = cache(self._judge)

    def is_found_in(self, path: str, form: TranscriptFormat, origin: Origin | None) -> bool:
        """`origin` places a bare transcript. One that touches a refused folder, or names no folder, is never named."""
        reader = form.reader(reading_of(path, {}, origin))
        is_placed = is_found = False
        for offset, record in records_of(path):
            # A subagent's records are not captured, and so give no entries, but they do say where they were written.
            folders = {record["cwd"]} if isinstance(record.get("cwd"), str) else set()
            with suppress(*MALFORMED):
                for entry in reader.read(record, offset) or ():
                    folders.update({entry.origin.folder, entry.origin.session_folder or entry.origin.folder})
            if any(map(self._is_refused, folders)):
                return False
            is_placed = is_placed or bool(folders)
            is_found = is_found or holds_secret(record, self._give_way)
        return is_placed and is_found

    def _judge(self, folder: str) -> bool:
        return folder == UNKNOWN_FOLDER or self._consent.is_refused(locate(folder))
