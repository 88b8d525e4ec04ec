"""The store's format, as named steps. Append new ones; never edit one that was released."""

import sqlite3
from pathlib import Path
from typing import Any

from zm.store.migrating import apply_missing

MIGRATIONS: dict[str, str] = {
    "projects": """
        CREATE TABLE projects (id TEXT PRIMARY KEY, name TEXT NOT NULL, remote TEXT) STRICT;
        CREATE TABLE checkouts (
            root TEXT NOT NULL, project_id TEXT NOT NULL, marks TEXT NOT NULL, PRIMARY KEY (root, project_id)
        ) STRICT;
    """,
    "memories": """
        CREATE TABLE memories (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            content TEXT NOT NULL,
            kind TEXT NOT NULL,
            scope TEXT NOT NULL,
            project_id TEXT NOT NULL,
            client TEXT NOT NULL,
            session_id TEXT,
            created_at REAL NOT NULL,
            paths TEXT NOT NULL,
            cues TEXT NOT NULL,
            source TEXT,
            sketches TEXT NOT NULL,
            pinned INTEGER NOT NULL,
            uses INTEGER NOT NULL,
            state TEXT NOT NULL,
            state_changed_at REAL,
            state_reason TEXT,
            superseded_by TEXT,
            dispute_id TEXT,
            dispute_reason TEXT,
            dispute_with TEXT,
            gist TEXT NOT NULL,
            digest TEXT NOT NULL,
            vector BLOB
        ) STRICT;
        CREATE INDEX memories_current ON memories (project_id, kind, scope) WHERE state = 'current';
        CREATE INDEX memories_pinned ON memories (project_id) WHERE pinned;
        CREATE INDEX memories_with_paths ON memories (project_id) WHERE paths != '[]';
        CREATE INDEX memories_disputed ON memories (project_id) WHERE dispute_id IS NOT NULL;
        CREATE INDEX memories_proposed ON memories (project_id) WHERE state = 'candidate';
        CREATE INDEX memories_by_digest ON memories (digest);
        CREATE INDEX memories_by_gist ON memories (gist);
        CREATE INDEX memories_by_session ON memories (session_id) WHERE session_id IS NOT NULL;
        CREATE INDEX memories_without_vector ON memories (number) WHERE vector IS NULL;
        CREATE VIRTUAL TABLE memory_words USING fts5(
            text, content='', columnsize=0, tokenize='porter unicode61 remove_diacritics 2'
        );
        CREATE TABLE rules (
            memory_id TEXT PRIMARY KEY,
            project_id TEXT NOT NULL,
            text TEXT NOT NULL,
            pinned INTEGER NOT NULL,
            created_at REAL NOT NULL,
            applies_when TEXT
        ) STRICT;
        CREATE TABLE links (
            source TEXT NOT NULL,
            target TEXT NOT NULL,
            type TEXT NOT NULL,
            project_id TEXT NOT NULL,
            PRIMARY KEY (source, target, type, project_id)
        ) STRICT;
        CREATE INDEX links_by_target ON links (target);
    """,
    "conversations": """
        CREATE TABLE turns (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            key TEXT NOT NULL UNIQUE,
            client TEXT NOT NULL,
            session_id TEXT NOT NULL,
            project_id TEXT NOT NULL,
            position INTEGER NOT NULL,
            at REAL NOT NULL,
            role TEXT NOT NULL,
            text TEXT NOT NULL
        ) STRICT;
        CREATE INDEX turns_by_session ON turns (session_id, client, role, position);
        CREATE INDEX turns_by_project ON turns (project_id, session_id, position);
        CREATE VIRTUAL TABLE turn_words USING fts5(
            text, content='', columnsize=0, tokenize='porter unicode61 remove_diacritics 2'
        );
        CREATE TABLE turn_vectors (number INTEGER PRIMARY KEY, vector BLOB NOT NULL) STRICT;
        CREATE TABLE turns_to_embed (number INTEGER PRIMARY KEY) STRICT;
        CREATE TABLE facts (
            key TEXT NOT NULL UNIQUE,
            client TEXT NOT NULL,
            session_id TEXT NOT NULL,
            project_id TEXT NOT NULL,
            position INTEGER NOT NULL,
            at REAL NOT NULL,
            kind TEXT NOT NULL,
            subject TEXT NOT NULL,
            detail TEXT NOT NULL,
            failed INTEGER,
            exit_code INTEGER,
            signature TEXT
        ) STRICT;
        CREATE INDEX facts_by_signature ON facts (signature, at) WHERE signature IS NOT NULL;
        CREATE INDEX facts_by_session ON facts (session_id, kind, position);
        CREATE TABLE work (
            client TEXT NOT NULL,
            session_id TEXT NOT NULL,
            project_id TEXT NOT NULL,
            branch TEXT,
            last_at REAL NOT NULL,
            PRIMARY KEY (session_id, client, project_id)
        ) STRICT;
        CREATE INDEX work_by_project ON work (project_id, last_at);
        CREATE TABLE cursors (
            path TEXT PRIMARY KEY,
            client TEXT NOT NULL,
            offset INTEGER NOT NULL,
            fingerprint TEXT NOT NULL,
            position INTEGER NOT NULL,
            read_at REAL NOT NULL,
            skipped_lines INTEGER NOT NULL,
            withheld_folders TEXT NOT NULL,
            reader_state TEXT NOT NULL,
            entries INTEGER NOT NULL,
            withheld_up_to INTEGER NOT NULL
        ) STRICT;
    """,
    "sessions": """
        CREATE TABLE sessions (
            client TEXT NOT NULL,
            session_id TEXT NOT NULL,
            project_id TEXT NOT NULL,
            folder TEXT NOT NULL,
            thread TEXT NOT NULL UNIQUE,
            started_at REAL NOT NULL,
            seen_at REAL NOT NULL,
            branch TEXT,
            ended INTEGER NOT NULL,
            window INTEGER NOT NULL,
            compacted INTEGER NOT NULL,
            window_is_new INTEGER NOT NULL,
            briefed_at REAL,
            saves_reported INTEGER NOT NULL,
            receipt_shown INTEGER NOT NULL,
            noted TEXT NOT NULL,
            PRIMARY KEY (session_id, client)
        ) STRICT;
        CREATE INDEX sessions_by_project ON sessions (project_id, seen_at);
        CREATE TABLE deliveries (
            client TEXT NOT NULL,
            session_id TEXT NOT NULL,
            window INTEGER NOT NULL,
            kind TEXT NOT NULL,
            at REAL NOT NULL,
            tokens INTEGER NOT NULL,
            whole_ids TEXT NOT NULL,
            clipped_ids TEXT NOT NULL
        ) STRICT;
        CREATE INDEX deliveries_by_session ON deliveries (session_id, client, window);
    """,
    "journal": """
        CREATE TABLE notes (key TEXT PRIMARY KEY, value REAL NOT NULL) STRICT;
        CREATE TABLE usage (
            client TEXT NOT NULL,
            session_id TEXT NOT NULL,
            memory_id TEXT NOT NULL,
            shown INTEGER NOT NULL,
            used INTEGER NOT NULL,
            at REAL NOT NULL,
            PRIMARY KEY (session_id, client, memory_id)
        ) STRICT;
        CREATE INDEX usage_that_counts ON usage (memory_id, at) WHERE shown AND used;
    """,
    "consent_ledger": """
        CREATE TABLE consent_spans (
            since REAL PRIMARY KEY, until REAL NOT NULL, version TEXT NOT NULL, policy TEXT NOT NULL
        ) STRICT;
        CREATE TABLE consent_claims (root TEXT PRIMARY KEY, project_id TEXT NOT NULL) STRICT;
        CREATE TABLE ignore_spans (
            folder TEXT NOT NULL, since REAL NOT NULL, until REAL, PRIMARY KEY (folder, since)
        ) STRICT;
    """,
    "erasures": "CREATE TABLE erased (name TEXT PRIMARY KEY, at REAL NOT NULL) STRICT, WITHOUT ROWID",
    "team_server": """
        ALTER TABLE memories ADD COLUMN team TEXT;
        ALTER TABLE memories ADD COLUMN author TEXT;
        CREATE INDEX memories_by_team ON memories (team, project_id) WHERE team IS NOT NULL;
        CREATE TABLE account (
            server_id TEXT NOT NULL, user TEXT NOT NULL, teams TEXT NOT NULL, cursor TEXT NOT NULL, turns_sent INTEGER
        ) STRICT;
        CREATE TABLE outbox (
            memory_id TEXT NOT NULL, part TEXT NOT NULL, stamp TEXT NOT NULL, UNIQUE (memory_id, part)
        ) STRICT;
        CREATE TABLE replicated (
            memory_id TEXT PRIMARY KEY, user TEXT NOT NULL, server_project_id TEXT NOT NULL, is_erased INTEGER NOT NULL
        ) STRICT, WITHOUT ROWID;
        CREATE TABLE turns_to_withdraw (key TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
        CREATE TABLE rejections (
            memory_id TEXT PRIMARY KEY, reason TEXT NOT NULL, at REAL NOT NULL, reported INTEGER NOT NULL
        ) STRICT;
        INSERT INTO outbox SELECT id, 'new', id FROM memories WHERE state = 'current' ORDER BY number
    """,
    "injected_text": """
        ALTER TABLE deliveries ADD COLUMN follows_compaction INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE deliveries ADD COLUMN reasons TEXT NOT NULL DEFAULT '{}';
        ALTER TABLE deliveries ADD COLUMN text TEXT
    """,
    "reach_of_refusals": """
        ALTER TABLE consent_spans ADD COLUMN clock_offset REAL NOT NULL DEFAULT 0;
        ALTER TABLE cursors ADD COLUMN withheld_stretches TEXT NOT NULL DEFAULT '[]';
        ALTER TABLE sessions ADD COLUMN other_folders TEXT NOT NULL DEFAULT '[]'
    """,
    "chosen_uploads": """
        CREATE TABLE origins (
            memory_id TEXT NOT NULL, project_id TEXT NOT NULL, PRIMARY KEY (memory_id, project_id)
        ) STRICT, WITHOUT ROWID;
        INSERT INTO origins SELECT DISTINCT id, seen.project_id FROM memories JOIN (
            SELECT session_id, project_id FROM sessions UNION SELECT session_id, project_id FROM work
        ) AS seen USING (session_id) WHERE memories.project_id = '';
        CREATE TABLE merged_projects (id TEXT PRIMARY KEY, into_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
        CREATE TABLE turn_cursors (project_id TEXT PRIMARY KEY, number INTEGER NOT NULL) STRICT, WITHOUT ROWID;
        INSERT INTO turn_cursors SELECT id, turns_sent FROM projects, account WHERE turns_sent IS NOT NULL;
        UPDATE account SET turns_sent = 0 * turns_sent
            WHERE NOT EXISTS (SELECT 1 FROM replicated WHERE replicated.user != account.user);
        CREATE TABLE replacements (old_id TEXT PRIMARY KEY, new_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
        CREATE TABLE withdrawn_turns (key TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
        CREATE TABLE unconfirmed (memory_id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
        INSERT INTO outbox SELECT memory_id, 'audience', stamp || 'a' FROM outbox JOIN replicated USING (memory_id)
            WHERE part = 'place';
        INSERT INTO notes SELECT 'signed in before uploads were chosen', 1 FROM account
    """,
    "memories_before_commands": """
        ALTER TABLE memories ADD COLUMN before TEXT NOT NULL DEFAULT '[]';
        CREATE INDEX memories_with_commands ON memories (project_id) WHERE before != '[]'
    """,
    "pauses": """
        CREATE TABLE pauses (since REAL PRIMARY KEY, until REAL NOT NULL) STRICT;
        CREATE TABLE sessions_off (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID
    """,
    "session_stories": """
        ALTER TABLE cursors ADD COLUMN has_gaps INTEGER NOT NULL DEFAULT 1;
        ALTER TABLE cursors ADD COLUMN is_outdated INTEGER NOT NULL DEFAULT 0;
        UPDATE cursors SET is_outdated = 1 WHERE client IN ('claude', 'codex', 'gemini', 'copilot', 'pi');
        UPDATE facts SET failed = 0 WHERE kind = 'plan';
        ALTER TABLE facts ADD COLUMN folder TEXT NOT NULL DEFAULT '';
        CREATE INDEX facts_by_project ON facts (project_id, kind, at)
    """,
    "lessons": """
        CREATE TABLE read_by_model (key TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
        CREATE TABLE sayings (
            memory_id TEXT NOT NULL,
            turn_key TEXT NOT NULL,
            session_id TEXT NOT NULL,
            at REAL NOT NULL,
            start INTEGER NOT NULL,
            end INTEGER NOT NULL,
            PRIMARY KEY (memory_id, turn_key)
        ) STRICT;
        UPDATE memories SET vector = NULL WHERE cues != '[]' OR length(content) > 400;
        CREATE INDEX sayings_by_turn ON sayings (turn_key);
        CREATE INDEX memories_by_origin ON memories (
            iif(source IS NULL OR scope = 'team', 'saved', iif(source GLOB 'turn *', 'learned', 'imported')),
            project_id,
            kind
        ) WHERE state = 'current'
    """,
    "branches_and_ends": """
        ALTER TABLE memories ADD COLUMN until REAL;
        ALTER TABLE memories ADD COLUMN branch TEXT;
        ALTER TABLE memories ADD COLUMN branch_state TEXT;
        ALTER TABLE memories ADD COLUMN branch_commit TEXT;
        CREATE INDEX memories_by_end ON memories (until) WHERE until IS NOT NULL;
        CREATE INDEX memories_not_landed ON memories (project_id) WHERE branch_state IN ('open', 'deleted');
        CREATE TABLE other_names (
            name TEXT PRIMARY KEY, project_id TEXT NOT NULL, is_adopted INTEGER NOT NULL
        ) STRICT, WITHOUT ROWID
    """,
}


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    """Applies all missing steps, with their records, in one transaction."""

    def run(statement: str, *values: object) -> list[Any]:
        return connection.execute(statement, values).fetchall()

    connection.execute("BEGIN IMMEDIATE")
    with connection:
        apply_missing(MIGRATIONS, "migrations", f"The store {path}", run, run)
