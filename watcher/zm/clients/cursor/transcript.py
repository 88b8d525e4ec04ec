"""Reads Cursor's transcripts. Their records have no ids, so each is known by its content and how often that came."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile

from zm.base.redaction import redact
from zm.capture.entries import Action, ActionKind, BareRecords, Entry, Message, Reading, Record, TranscriptFormat
from zm.capture.parsing import MALFORMED
from zm.clients.cursor.hooks import TOOLS
from zm.clients.cursor.typed_text import query_in, time_in, typed_text
from zm.clients.records import embedded_object, text_blocks

_PATH = re.compile(r".*/agent-transcripts/(?:([^/]{1,200})/\1|([^/]{1,200}))\.jsonl")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9]+")
_HIDDEN_REASONING = "[REDACTED]"


def _session_of(path: str) -> str | None:
    """A subagent's file lies a folder deeper, and has none."""
    found = _PATH.fullmatch(path)
    return found and (found[1] or found[2])


def _folder_of(path: str) -> str | None:
    """Cursor names a project after its path, with a hyphen for all else. Only one folder on the disk may fit that."""
    name = os.path.basename(path.partition("/agent-transcripts/")[0])
    found = list(islice(_folders_named(name, "/"), 2))
    return found[0] if len(found) == 1 else None


def _folders_named(name: str, parent: str) -> Iterator[str]:
    with suppress(OSError):
        for child in os.listdir(parent):
            part, folder = _NOT_IN_A_NAME.sub("-", child).strip("-"), os.path.join(parent, child)
            if part and part == name and os.path.isdir(folder):
                yield folder
            elif part and name.startswith(f"{part}-"):
                yield from _folders_named(name.removeprefix(f"{part}-"), folder)


def _is_end_marker(record: Record) -> bool:
    return record.get("type") == "turn_ended"


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        origin = self._reading.origin
        if origin is None or record.get("role") not in ("user", "assistant"):
            return () if _is_end_marker(record) else None
        scratch, state = self._reading.scratch, self._reading.state
        if "occurrences" not in scratch:
            scratch["todos"] = {}
            scratch["occurrences"] = self._count_before(offset, scratch["todos"])
        occurrences: Counter[str] = scratch["occurrences"]
        if record["role"] == "user":
            state["prompted_at"] = time_in("\n".join(text_blocks(record["message"]["content"])))
        origin = origin._replace(roughly_at=state.get("prompted_at"))
        entries: list[Entry] = []
        for kind, text in _contents(record, scratch["todos"]):
            digests = _digests(kind, text)
            occurrences.update(digests)
            key, *former = (f"{origin.session_id}:{digest}:{occurrences[digest]}" for digest in digests)
            if isinstance(kind, ActionKind):
                entries.append(Action(origin, key, kind, text, *former))
            else:
                entries.append(Message(origin, key, kind, text, *former))
        return entries

    def _count_before(self, offset: int, todos: dict[str, Record]) -> Counter[str]:
        """Not in the state, since even a digest of text that lacks consent may not be stored."""
        counts: Counter[str] = Counter()
        for _, record in takewhile(lambda each: each[0] < offset, self._reading.records_from(0)):
            with suppress(*MALFORMED):
                counts.update(digest for content in _contents(record, todos) for digest in _digests(*content))
        return counts


def _digests(kind: str, text: str) -> list[str]:
    """Returns that of the redacted text, and then that of the whole text if it differs.

    Only the first is stored, or a key could confirm a guessed password. The second finds what was stored or erased
    before the rules knew this secret.
    """
    forms = dict.fromkeys([redact(text), text])
    return [hashlib.blake2b(f"{kind} {form}".encode(errors="replace"), digest_size=12).hexdigest() for form in forms]


def _contents(record: Record, todos: dict[str, Record]) -> Iterator[tuple[str, str]]:
    """Yields each text in the record, with its role or its kind of action. It keeps `todos` up to date."""
    content = record["message"]["content"]
    text = "\n\n".join(text_blocks(content)).strip()
    text = query_in(text) if record["role"] == "user" else text.removesuffix(_HIDDEN_REASONING).strip()
    if text:
        yield record["role"], text
    for block in content if isinstance(content, list) else ():
        name, given = block.get("name"), block.get("input")
        if name == "TodoWrite":
            given = {"todos": _merged(todos, embedded_object(given))}
        if block.get("type") == "tool_use" and (action := TOOLS.subject(name, given)):
            yield from [action] if action[0] != ActionKind.RECALL else []  # It records no results.


def _merged(todos: dict[str, Record], change: Record) -> list[Record]:
    """A change may name only the to-dos that it is about, and only their status."""
    if not change.get("merge"):
        todos.clear()
    for item in change["todos"] if isinstance(change.get("todos"), list) else ():
        name = str(item.get("id") or item.get("content"))
        todos[name] = todos.get(name, {}) | {key: value for key, value in item.items() if value}
    return [item for item in todos.values() if "content" in item]


FORMAT = TranscriptFormat(
    "cursor",
    folders=lambda home: [home / "projects"],
    recognises=lambda record: "role" in record and "message" in record and "type" not in record,
    reader=_Reader,
    is_cut_to_rewind=True,
    typed=typed_text,
    bare=BareRecords(
        _session_of, ("*/agent-transcripts/{}/{}.jsonl", "*/agent-transcripts/{}.jsonl"), _is_end_marker, _folder_of
    ),
)
