"""Makes the store that a restore puts in place: all that can be read of the present one, filled in from the backup.

So every later change holds, in whatever table it is. The backup supplies the memories and conversations that the
present store lacks, and the rows of each table that could not be read whole.
"""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from zm.store.local.restoring.going_back import go_back
from zm.store.local.restoring.schema import columns_of, index_rows, tables_in
from zm.store.local.syncing import outbox
from zm.store.records import SCRUBBED
from zm.store.replication import FIELDS

# These lose rows only to an erasure, which both stores have had. Elsewhere a missing row is a later change.
_ONLY_GROW = (
    *("projects", "checkouts", "links", "facts", "work", "sessions", "deliveries", "usage"),
    *("erased", "ignore_spans", "pauses", "sessions_off", "origins", "merged_projects", "read_by_model", "other_names"),
)
_NOTES_THAT_ONLY_GROW = "key GLOB 'barred *' OR key GLOB 'renamed *' OR key GLOB 'replaced *'"
_NUMBERED = {"memories": "id", "turns": "key"}
_FOLLOW_FROM_OTHERS = ("migrations", "turn_vectors", "turns_to_embed")
_READ_FROM_TRANSCRIPTS = ("turns", "facts", "work", "cursors")
_CONSENT_UNKNOWN = "broken config"  # The version under which the ledger does not know what the user wanted.
_LISTED_AT = "bare transcripts listed at"  # It dates the transcripts that have no cursor, so it goes with the cursors.


class Merged(NamedTuple):
    """Counts of what differs between the backup and the present store."""

    later_memories: int = 0
    changed_memories: int = 0
    later_turns: int = 0
    recovered_memories: int = 0
    recovered_turns: int = 0


def merge(present: Path, backup: Path, incomplete: Collection[str], *, exact: bool) -> Merged:
    """Both files are sound scratch copies in today's format. The first becomes the result."""
    with closing(sqlite3.connect(present, isolation_level=None)) as connection:
        connection.execute("ATTACH ? AS backup", [str(backup)])
        connection.execute("BEGIN")
        with connection:
            tables, has_lost_consent = tables_in(connection), "consent_spans" in incomplete
            created = "(SELECT min(applied_at) FROM {}.migrations)"
            if "migrations" in incomplete or _one(connection, f"{created.format('main')} = {created.format('backup')}"):
                _follow_merged_projects(connection, tables)
            else:  # A store that was begun afresh says nothing about the rows that it lacks.
                incomplete = tables
            _drop_departed(connection, incomplete)
            _drop_rewound(connection)
            merged = _differences(connection)
            _fill_in(connection, tables, incomplete)
            if has_lost_consent:
                _end_consent(connection)
            if exact:
                go_back(connection)
            connection.execute("REPLACE INTO main.migrations SELECT name, applied_at FROM backup.migrations")
    return merged


def _follow_merged_projects(connection: sqlite3.Connection, tables: list[str]) -> None:
    """A project that has since become part of another must not come back beside it."""
    merged = connection.execute(
        "SELECT now.project_id, old.project_id FROM backup.checkouts AS old JOIN main.checkouts AS now USING (root) "
        "WHERE old.project_id NOT IN (SELECT id FROM main.projects UNION SELECT project_id FROM main.checkouts)"
    ).fetchall()
    for table in tables:
        if "project_id" in columns_of(connection, table):
            connection.executemany(f"UPDATE OR REPLACE backup.{table} SET project_id = ? WHERE project_id = ?", merged)
    connection.executemany("DELETE FROM backup.projects WHERE id = ?", [(old_id,) for _, old_id in merged])


def _drop_departed(connection: sqlite3.Connection, incomplete: Collection[str]) -> None:
    """Leaves out memories that went without an entry in the record of erasures, as they could in version 0.2.1."""
    reasons = ["id IN (SELECT memory_id FROM main.replicated WHERE is_erased)"]
    if "memories" not in incomplete:
        bars = "SELECT key FROM main.notes WHERE key GLOB 'barred *' EXCEPT SELECT key FROM backup.notes"
        reasons += [
            f"'barred ' || project_id || ' ' || digest IN ({bars})",
            "team IS NOT NULL AND author IS NOT NULL AND EXISTS (SELECT 1 FROM main.account)",
        ]
    departed = f"id NOT IN (SELECT id FROM main.memories) AND ({' OR '.join(f'({each})' for each in reasons)})"
    connection.execute(f"DELETE FROM backup.memories WHERE {departed}")
    known = "SELECT id FROM main.memories UNION SELECT id FROM backup.memories"
    connection.execute(f"DELETE FROM backup.rules WHERE memory_id NOT IN ({known})")


def _drop_rewound(connection: sqlite3.Connection) -> None:
    """Leaves out what has been taken back in the client since the backup."""
    for table in ("turns", "facts"):
        connection.execute(
            f"DELETE FROM backup.{table} AS old WHERE key NOT IN (SELECT key FROM main.{table}) AND EXISTS ("
            "SELECT 1 FROM main.facts AS rewind WHERE kind = 'rewind' AND rewind.session_id = old.session_id "
            "AND old.position < rewind.position AND old.at >= (julianday(subject) - 2440587.5) * 86400 - 0.0005)"
        )


def _differences(connection: sqlite3.Connection) -> Merged:
    def only_in(side: str, other: str, table: str) -> int:
        key = _NUMBERED[table]
        return _one(connection, f"count(*) FROM {side}.{table} WHERE {key} NOT IN (SELECT {key} FROM {other}.{table})")

    def with_rules(side: str) -> str:
        fields = ", ".join(f"memories.{name}" for names in FIELDS.values() for name in names)
        return f"SELECT id, {fields}, rules.text FROM {side}.memories LEFT JOIN {side}.rules ON memory_id = id"

    differing = f"({with_rules('main')} EXCEPT {with_rules('backup')})"
    return Merged(
        later_memories=only_in("main", "backup", "memories"),
        changed_memories=_one(connection, f"count(*) FROM {differing} WHERE id IN (SELECT id FROM backup.memories)"),
        later_turns=only_in("main", "backup", "turns"),
        recovered_memories=only_in("backup", "main", "memories"),
        recovered_turns=only_in("backup", "main", "turns"),
    )


def _fill_in(connection: sqlite3.Connection, tables: list[str], incomplete: Collection[str]) -> None:
    if any(table in incomplete for table in _READ_FROM_TRANSCRIPTS):  # They are read again from the backup's place.
        connection.execute("DELETE FROM main.cursors")
        connection.execute("DELETE FROM main.notes WHERE key = ?", [_LISTED_AT])
        _add(connection, "cursors", "1")
        _add(connection, "notes", f"key = '{_LISTED_AT}'")
    # The result is only as well scrubbed as the worse of the two.
    rules = "ifnull((SELECT value FROM {}.notes WHERE key = ?1), 0)"
    connection.execute(
        f"REPLACE INTO main.notes SELECT ?1, min({rules.format('main')}, {rules.format('backup')})", [SCRUBBED]
    )
    _add_numbered(connection)
    for table in tables:
        if table in (*_NUMBERED, *_FOLLOW_FROM_OTHERS, "cursors"):
            continue
        if table == "deliveries":
            _add(connection, table, "(session_id, at) NOT IN (SELECT session_id, at FROM main.deliveries)")
        elif table in incomplete or table in _ONLY_GROW:
            has_key = _one(connection, f"EXISTS (SELECT 1 FROM pragma_index_list('{table}') WHERE \"unique\")")
            _add(connection, table, "1" if has_key else f"NOT EXISTS (SELECT 1 FROM main.{table})")
        elif table == "notes":
            _add(connection, table, _NOTES_THAT_ONLY_GROW)
        elif "memory_id" in columns_of(connection, table):
            _add(connection, table, "memory_id IN missing_memories")
    # The backup can be the later of the two, as when a restore is undone. Comparing times would trust the clock.
    state = ", ".join(FIELDS["state"])
    changed = connection.execute(
        f"UPDATE main.memories AS now SET ({state}) = (SELECT {state} FROM backup.memories WHERE id = now.id) "
        "WHERE state_changed_at IS NULL AND id IN (SELECT id FROM backup.memories WHERE state_changed_at IS NOT NULL)"
        " RETURNING id"
    )
    for (memory_id,) in changed.fetchall():
        outbox.note(connection, memory_id, ["state"])


def _end_consent(connection: sqlite3.Connection) -> None:
    """The last span that is known must not pass for the open one, since a refusal may have followed it."""
    connection.execute(
        "INSERT INTO main.consent_spans (since, until, version, policy, clock_offset) "
        "SELECT until + 0.001, until + 0.001, ?, '{}', clock_offset FROM main.consent_spans "
        "ORDER BY since DESC LIMIT 1",
        [_CONSENT_UNKNOWN],
    )


def _add_numbered(connection: sqlite3.Connection) -> None:
    """A row keeps its number where that is free, since numbers give the order and say what was learned or sent."""
    for table, key in _NUMBERED.items():
        missing = f"SELECT {key} FROM backup.{table} EXCEPT SELECT {key} FROM main.{table}"
        connection.execute(f"CREATE TEMP TABLE missing_{table} AS {missing}")
        _add(connection, table, f"{key} IN missing_{table}")
        _add(connection, table, f"{key} NOT IN (SELECT {key} FROM main.{table}) ORDER BY number", besides="number")
    connection.execute(
        "INSERT OR IGNORE INTO main.turn_vectors SELECT now.number, vector FROM backup.turn_vectors "
        "JOIN backup.turns USING (number) JOIN main.turns AS now USING (key) WHERE key IN missing_turns"
    )
    index_rows(connection, memories="id IN missing_memories", turns="key IN missing_turns")


def _add(connection: sqlite3.Connection, table: str, condition: str, besides: str = "") -> None:
    """Adds the backup's rows that meet the condition. Where both stores have a row, the present one's stays."""
    names = ", ".join(name for name in columns_of(connection, table) if name != besides)
    connection.execute(
        f"INSERT OR IGNORE INTO main.{table} ({names}) SELECT {names} FROM backup.{table} WHERE {condition}"
    )


def _one(connection: sqlite3.Connection, expression: str) -> int:
    return int(connection.execute(f"SELECT {expression}").fetchone()[0])
