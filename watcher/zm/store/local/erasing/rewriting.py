"""Passes the stored texts through a function, and keeps the indexes, the vectors and the outbox in step.

An erasure cuts out quotations this way, and a scrub removes secrets. Rows are searched without a lock and changed a few
at a time, so that capture and hooks go on meanwhile. A rewriting that was cut short can simply be run again.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import orjson

from zm.store.index.keywords import indexed_form
from zm.store.local.database import Database
from zm.store.local.erasing.briefing_texts import excerpt_cleaner
from zm.store.local.erasing.removal import delete_memories, note_renamed, withdraw_turns
from zm.store.local.memories import SqliteMemories, read_memory, words_of
from zm.store.local.rewinds import delete_turns
from zm.store.local.syncing import outbox
from zm.store.records import ANSWER_KEY, FROM_TURN, Erasure, Memory, Rewriting, Wording

_ROWS_READ_AT_ONCE = 500
_ROWS_CHANGED_AT_ONCE = 100

# The columns that hold what a person or an agent wrote, besides a memory's own words.
_TEXTS = {
    "turns": ("text",),
    "facts": ("subject", "detail", "signature", "folder"),
    "memories": ("state_reason", "dispute_reason", "branch"),
    "rules": ("text", "applies_when"),
    "links": ("source", "target", "type"),
    "work": ("branch",),
    "sessions": ("branch",),
    "rejections": ("reason",),
}
_OWN_WORDS = ("content", "cues", "before", "paths", "sketches", "source")
_JSON = ("cues", "before", "paths", "sketches", "reasons")
# Links between memories hold only ids.
_CONDITIONS = {"links": "project_id != ''", "deliveries": "text IS NOT NULL OR reasons != '{}'"}


class _Change(NamedTuple):
    table: str
    rowid: int
    old: dict[str, str]  # Only the columns that change.
    new: dict[str, str]


class Rewriter:
    def __init__(self, database: Database, memories: SqliteMemories, on_changed: Callable[[], None]) -> None:
        self._database = database
        self._memories = memories
        self._on_changed = on_changed

    def rewrite(self, rewriting: Rewriting, *, dry_run: bool = False) -> Counter[str]:
        """Returns how many rows changed, by table."""
        changes: list[_Change] = []
        for table, columns in _TEXTS.items():
            own_words = _OWN_WORDS if table == "memories" and rewriting.wording else ()
            changes += self._changes_in(table, (*columns, *own_words), rewriting.text, rewriting.give_way)
        rewritten = [(each.old[column], each.new[column]) for each in changes for column in each.new]
        without_excerpts = excerpt_cleaner(rewritten, rewriting.mark)
        # Briefings go first, since only the old texts tell which of their excerpts must go.
        changes[:0] = self._changes_in(
            "deliveries", ("text", "reasons"), lambda text: without_excerpts(rewriting.text(text)), rewriting.give_way
        )
        changes = [each for each in changes if rewriting.wording or not self._repeats_its_memory(each, rewriting)]
        if not dry_run:
            self._save(changes, rewriting)
        return Counter(change.table for change in changes)

    def correct_prompts(self, client: str, typed: Callable[[str], str]) -> int:
        """Cuts each of a client's prompts down to what was typed, and deletes one with nothing left. Counts them."""
        query = "SELECT rowid, key, text FROM turns WHERE client = ? AND role = 'user' AND key NOT GLOB ?"
        changes, machine_made = [], []
        with self._database.read() as connection:
            for rowid, key, text in connection.execute(query, (client, f"*{ANSWER_KEY}")):
                if not (own := typed(text)):
                    machine_made.append(key)
                elif own != text:
                    changes.append(_Change("turns", rowid, {"text": text}, {"text": own}))
        self._save(changes, Rewriting(typed, "", lambda: None))
        if machine_made:
            with self._database.write() as connection:
                delete_turns(connection, machine_made)
            self._on_changed()
        return len(changes) + len(machine_made)

    def _save(self, changes: list[_Change], rewriting: Rewriting) -> None:
        for start in range(0, len(changes), _ROWS_CHANGED_AT_ONCE):
            rewriting.give_way()
            with self._memories.changing(), self._database.write(durable=True) as connection:
                for change in changes[start : start + _ROWS_CHANGED_AT_ONCE]:
                    _apply(connection, change, rewriting)
            self._on_changed()

    def _changes_in(
        self, table: str, columns: tuple[str, ...], change: Callable[[str], str], give_way: Callable[[], None]
    ) -> Iterator[_Change]:
        query = (
            f"SELECT rowid, {', '.join(columns)} FROM {table} WHERE rowid > ? AND ({_CONDITIONS.get(table, 1)}) "
            f"ORDER BY rowid LIMIT {_ROWS_READ_AT_ONCE}"
        )
        rowid, began_at = 0, -1
        while rowid > began_at:
            began_at = rowid
            for rowid, *values in self._database.rows(query, began_at):
                give_way()
                old = dict(zip(columns, values, strict=True))
                new = {name: text for name in old if (text := _changed(name, old[name], change)) != old[name]}
                if new:
                    yield _Change(table, rowid, {name: old[name] for name in new}, new)

    def _repeats_its_memory(self, change: _Change, rewriting: Rewriting) -> bool:
        """Returns whether this is the rule of a memory that stays and has the same words, so that it keeps them too."""
        if change.table != "rules":
            return False
        query = "SELECT content FROM rules JOIN memories ON id = memory_id WHERE rules.rowid = ?"
        return any(rewriting.text(content) != content for content in self._database.column(query, change.rowid))


def _changed(column: str, value: Any, change: Callable[[str], str]) -> Any:
    if not value or (column == "source" and value.startswith(FROM_TURN)):  # A turn's key only looks like a secret.
        return value
    if column not in _JSON:
        return change(value)
    parsed = orjson.loads(value)
    if isinstance(parsed, list):
        changed: Any = [change(each) for each in parsed]
    elif column == "sketches":
        changed = {change(path): sketch for path, sketch in parsed.items()}
    else:
        changed = {key: change(each) for key, each in parsed.items()}
    return value if changed == parsed else orjson.dumps(changed).decode()


def _apply(connection: sqlite3.Connection, change: _Change, rewriting: Rewriting) -> None:
    table, rowid, old, new = change
    memory_id = {"memories": "id", "rules": "memory_id"}.get(table, "NULL")
    is_as_read = " AND ".join(f"{column} = ?" for column in old)
    row = connection.execute(
        f"SELECT {memory_id} FROM {table} WHERE rowid = ? AND {is_as_read}", [rowid, *old.values()]
    )
    if (found := row.fetchone()) is None:  # It was deleted or written anew meanwhile.
        return
    before = read_memory(connection, found[0]) if table == "memories" else None
    assignments = ", ".join(f"{column} = ?" for column in new)
    connection.execute(f"UPDATE OR REPLACE {table} SET {assignments} WHERE rowid = ?", [*new.values(), rowid])
    if table == "turns":
        _reindex(connection, "turn_words", rowid, indexed_form(old["text"]), indexed_form(new["text"]))
        connection.execute("DELETE FROM turn_vectors WHERE number = ?", [rowid])
        connection.execute("REPLACE INTO turns_to_embed VALUES (?)", [rowid])
        withdraw_turns(connection, "number = ?", rowid)
    elif table == "facts" and "detail" in new:  # The signature is made of the same words, in a form that hides them.
        connection.execute("UPDATE facts SET signature = NULL WHERE rowid = ?", [rowid])
    elif table == "rules":
        outbox.note(connection, found[0], ["rule"])
    elif before and (after := read_memory(connection, before.id)):
        outbox.note_save(connection, replace(before, cues=after.cues), after)  # Rewritten cues go as a new wording.
        if rewriting.wording and (before.content, before.cues) != (after.content, after.cues):
            _reindex(connection, "memory_words", rowid, words_of(before), words_of(after))
            _reword(connection, after, rewriting.wording(after))


def _reindex(connection: sqlite3.Connection, index: str, number: int, old: str, new: str) -> None:
    connection.execute(f"INSERT INTO {index} ({index}, rowid, text) VALUES ('delete', ?, ?)", (number, old))
    connection.execute(f"INSERT INTO {index} (rowid, text) VALUES (?, ?)", (number, new))


def _reword(connection: sqlite3.Connection, memory: Memory, wording: Wording) -> None:
    """A memory's text never changes on a server. One that was sent is erased there, and sent again under a new id."""
    connection.execute(
        "UPDATE memories SET digest = ?, gist = ?, vector = NULL WHERE id = ?",
        (wording.digest, wording.gist, memory.id),
    )
    sent_as = connection.execute("SELECT user FROM replicated WHERE memory_id = ?", [memory.id]).fetchone()
    if memory.author or not sent_as:
        return
    outbox.note_erasure(connection, Erasure("id", memory.id, 0), [memory])
    outbox.note_replacement(connection, memory.id, wording.id)
    note_renamed(connection, memory.id, wording.id)
    if read_memory(connection, wording.id):  # Another of the user's machines was first.
        delete_memories(connection, [memory])
        return
    _rename(connection, memory.id, wording.id)
    outbox.note(connection, wording.id, ["new"])
    # What was sent as another user of the server must not reach the present one.
    connection.execute(
        "INSERT OR IGNORE INTO replicated (memory_id, user, server_project_id, is_erased) "
        "SELECT ?1, ?2, '', 0 WHERE ?2 != (SELECT user FROM account)",
        (wording.id, sent_as[0]),
    )


def _rename(connection: sqlite3.Connection, old_id: str, new_id: str) -> None:
    """Changes the id everywhere but in the tables of sync, which still speak of the memory on the server."""
    mentions = {
        "memories": ("id", "superseded_by", "dispute_with", "dispute_reason"),
        "rules": ("memory_id",),
        "links": ("source", "target"),
        "usage": ("memory_id",),
        "sayings": ("memory_id",),
        "deliveries": ("whole_ids", "clipped_ids", "reasons", "text"),
    }
    for table, columns in mentions.items():
        for column in columns:
            connection.execute(
                f"UPDATE OR REPLACE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)",
                (old_id, new_id),
            )
