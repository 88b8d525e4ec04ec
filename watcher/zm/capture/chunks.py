"""Conversation that a client without a transcript sends as text, in `role: text` lines."""

import re

from zm.base import clock
from zm.base.redaction import redact
from zm.capture.entries import Action, ActionKind, Entry, Message, Origin, Result
from zm.capture.rows import BatchBuilder
from zm.projects.places import Place
from zm.store.records import Batch, SessionKey

_SPEAKER = re.compile(r"^(user|assistant): ?", re.MULTILINE | re.IGNORECASE)


def batch_from_chunk(
    chunk: str,
    key: str,
    recalled_ids: list[str],
    session: SessionKey,
    place: Place,
    project_id: str,
    *,
    is_dialogue: bool,
) -> Batch:
    """The caller has checked consent. Text that no speaker owns is a `document`, never a person's words."""
    now = clock.now()
    origin = Origin(session.session_id, place.folder, now, place.branch)
    # Before it is split, since a private block may span speakers.
    unowned, *spoken = _SPEAKER.split(redact(chunk)) if is_dialogue else [chunk]
    entries: list[Entry] = []
    if recalled_ids:
        entries += [
            Action(origin, f"{key}:recall", ActionKind.RECALL, "recall"),
            Result(origin, f"{key}:recall", ActionKind.RECALL, False, " ".join(recalled_ids)),
        ]
    for index, (role, text) in enumerate([("document", unowned), *zip(spoken[::2], spoken[1::2], strict=True)]):
        entries.append(Message(origin, f"{key}:{index}", role.lower(), text))
    batch = Batch(None)
    builder = BatchBuilder(batch, session.client)
    for index, entry in enumerate(entries):
        builder.add(entry, place, project_id, int(now * 1_000_000) + index, now)
    return batch
