"""Takes out of stored prompts what an earlier version mistook for the person's words.

It works on the store alone, since the clients delete their transcripts, and an erased quotation must stay erased.
"""

from collections.abc import Callable, Sequence

from zm.capture.entries import TranscriptFormat
from zm.store.local.store import Store

# Raise the version whenever a client's `typed` leaves out more.
_CORRECTED, _VERSION = "prompts corrected, to version", 1


def is_correction_due(store: Store) -> bool:
    return (store.journal.note(_CORRECTED) or 0) < _VERSION


def correct_prompts(store: Store, forms: Sequence[TranscriptFormat], on_changed: Callable[[], None]) -> None:
    if is_correction_due(store):
        changed = [store.rewriter.correct_prompts(form.client, form.typed) for form in forms if form.typed]
        store.journal.set_note(_CORRECTED, _VERSION)
        if any(changed):
            on_changed()
