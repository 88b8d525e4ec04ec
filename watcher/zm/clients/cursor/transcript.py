"""Reads Cursor's transcripts. Their records have no ids, so each is known by its content and how often that came."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from zm.base.redaction import redact
from zm.capture.entries import Action, ActionKind, BareRecords, Entry, Message, Reading, Record, TranscriptFormat
from zm.capture.tailer import MALFORMED
from zm.clients.cursor.hooks import TOOLS
from zm.clients.records import text_blocks
from zm.sessions.events import ToolKind

_PATH = re.compile(r".*/agent-transcripts/(?:([^/]{1,200})/\1|([^/]{1,200}))\.jsonl")
_QUERY_OPENS, _QUERY_CLOSES = "<user_query>", "</user_query>"
_TIMESTAMP = re.compile(r"\A\s*<timestamp>[^<]*</timestamp>")
_HIDDEN_REASONING = "[REDACTED]"


def _session_of(path: str) -> str | None:
    """A subagent's file lies a folder deeper, and has none."""
    found = _PATH.fullmatch(path)
    return found and (found[1] or found[2])


def _is_end_marker(record: Record) -> bool:
    return record.get("type") == "turn_ended"


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    def read(self, record: Record, offset: int) -> Sequence[Entry] | None:
        origin = self._reading.origin
        if origin is None or record.get("role") not in ("user", "assistant"):
            return () if _is_end_marker(record) else None
        if "occurrences" not in self._reading.scratch:
            self._reading.scratch["occurrences"] = self._count_before(offset)
        occurrences: Counter[str] = self._reading.scratch["occurrences"]
        entries: list[Entry] = []
        for kind, text in _contents(record):
            digests = _digests(kind, text)
            occurrences.update(digests)
            key, *former = (f"{origin.session_id}:{digest}:{occurrences[digest]}" for digest in digests)
            if isinstance(kind, ActionKind):
                entries.append(Action(origin, key, kind, text, *former))
            else:
                entries.append(Message(origin, key, kind, text, *former))
        return entries

    def _count_before(self, offset: int) -> Counter[str]:
        """Not in the state, since even a digest of text that lacks consent may not be stored."""
        counts: Counter[str] = Counter()
        for _, record in takewhile(lambda each: each[0] < offset, self._reading.records_from(0)):
            with suppress(*MALFORMED):
                counts.update(digest for content in _contents(record) for digest in _digests(*content))
        return counts


def _digests(kind: str, text: str) -> list[str]:
    """Returns that of the redacted text, and then that of the whole text if it differs.

    Only the first is stored, or a key could confirm a guessed password. The second finds what was stored or erased
    before the rules knew this secret.
    """
    forms = dict.fromkeys([redact(text), text])
    return [hashlib.blake2b(f"{kind} {form}".encode(errors="replace"), digest_size=12).hexdigest() for form in forms]


def _contents(record: Record) -> Iterator[tuple[str, str]]:
    """Yields each text in the record, with its role or its kind of action."""
    content = record["message"]["content"]
    text = "\n\n".join(text_blocks(content)).strip()
    text = _typed(text) if record["role"] == "user" else text.removesuffix(_HIDDEN_REASONING).strip()
    if text:
        yield record["role"], text
    for block in content if isinstance(content, list) else ():
        tool = TOOLS.use(block.get("name"), block.get("input")) if block.get("type") == "tool_use" else None
        if tool and tool.command:
            yield ActionKind.COMMAND, tool.command
        elif tool and tool.kind == ToolKind.EDIT and tool.paths:
            yield ActionKind.EDIT, tool.paths[0]


def _typed(text: str) -> str:
    """Attached files and rules stand around the query. Old builds have no tags at all."""
    if _QUERY_OPENS in text:
        query = text.partition(_QUERY_OPENS)[2]
        return (query.rpartition(_QUERY_CLOSES)[0] if _QUERY_CLOSES in query else query).strip()
    text = _TIMESTAMP.sub("", text).strip()
    return "" if re.match(r"<[a-z]+_[a-z_]+>", text) else text


FORMAT = TranscriptFormat(
    "cursor",
    folders=lambda home: [home / "projects"],
    recognises=lambda record: "role" in record and "message" in record and "type" not in record,
    reader=_Reader,
    is_cut_to_rewind=True,
    bare=BareRecords(_session_of, ("*/agent-transcripts/{}/{}.jsonl", "*/agent-transcripts/{}.jsonl"), _is_end_marker),
)
