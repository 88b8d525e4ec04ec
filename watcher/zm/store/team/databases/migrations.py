"""The team store's format, as named steps. Append new ones; never edit one that was released."""

import secrets

from zm.store.migrating import apply_missing
from zm.store.team.databases.sql import Sql

MIGRATIONS: dict[str, str] = {
    "accounts": """
        CREATE TABLE server (id TEXT NOT NULL);
        INSERT INTO server VALUES ('{random}');
        CREATE TABLE users (
            name TEXT PRIMARY KEY,
            folded_name TEXT NOT NULL UNIQUE,
            password_hash TEXT NOT NULL,
            created_at DOUBLE PRECISION NOT NULL
        );
        CREATE TABLE teams (name TEXT PRIMARY KEY);
        CREATE TABLE members (
            user_name TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
            team TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
            role TEXT NOT NULL,
            PRIMARY KEY (user_name, team)
        )
    """,
    "oauth": """
        CREATE TABLE oauth_records (
            kind TEXT NOT NULL, key TEXT NOT NULL, record TEXT NOT NULL, expires_at DOUBLE PRECISION,
            PRIMARY KEY (kind, key)
        );
        CREATE TABLE grants (
            id TEXT PRIMARY KEY,
            user_name TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
            client_id TEXT NOT NULL,
            label TEXT NOT NULL,
            created_at DOUBLE PRECISION NOT NULL
        );
        CREATE TABLE tokens (
            digest TEXT PRIMARY KEY,
            grant_id TEXT NOT NULL REFERENCES grants ON DELETE CASCADE,
            kind TEXT NOT NULL,
            scopes TEXT NOT NULL,
            expires_at DOUBLE PRECISION,
            used_at DOUBLE PRECISION,
            detail TEXT
        );
        CREATE INDEX tokens_by_grant ON tokens (grant_id);
        CREATE TABLE former_tokens (digest TEXT PRIMARY KEY, user_name TEXT REFERENCES users ON DELETE SET NULL);
        CREATE {unlogged} TABLE counters (key TEXT PRIMARY KEY, minute BIGINT NOT NULL, count BIGINT NOT NULL)
    """,
    "memories": """
        CREATE TABLE projects (
            holder TEXT NOT NULL, id TEXT NOT NULL, name TEXT NOT NULL, remote TEXT, PRIMARY KEY (holder, id)
        );
        CREATE TABLE memories (
            number {serial},
            id TEXT NOT NULL UNIQUE,
            holder TEXT NOT NULL,
            project_id TEXT NOT NULL,
            author TEXT NOT NULL,
            session_id TEXT,
            state TEXT NOT NULL,
            touched_at DOUBLE PRECISION NOT NULL,
            has_paths INTEGER NOT NULL,
            is_disputed INTEGER NOT NULL,
            digest TEXT NOT NULL,
            gist TEXT NOT NULL,
            record TEXT NOT NULL
        );
        CREATE INDEX memories_by_place ON memories (holder, project_id, state);
        CREATE INDEX memories_by_digest ON memories (digest);
        CREATE INDEX memories_by_gist ON memories (gist);
        CREATE INDEX memories_by_session ON memories (session_id) WHERE session_id IS NOT NULL;
        CREATE INDEX memories_by_time ON memories (touched_at);
        CREATE TABLE erased (memory_id TEXT PRIMARY KEY, holder TEXT NOT NULL);
        CREATE TABLE pins (holder TEXT NOT NULL, memory_id TEXT NOT NULL, PRIMARY KEY (holder, memory_id));
        CREATE TABLE rules (
            holder TEXT NOT NULL, memory_id TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (holder, memory_id)
        );
        CREATE TABLE links (
            source TEXT NOT NULL, target TEXT NOT NULL, type TEXT NOT NULL, project_id TEXT NOT NULL,
            holder TEXT NOT NULL, PRIMARY KEY (source, target, type, project_id, holder)
        );
        CREATE INDEX links_by_target ON links (target);
        CREATE INDEX links_by_project ON links (holder, project_id);
        CREATE TABLE notes (
            holder TEXT NOT NULL, key TEXT NOT NULL, value DOUBLE PRECISION NOT NULL, PRIMARY KEY (holder, key)
        );
        CREATE TABLE changes (number {serial}, holder TEXT NOT NULL, memory_id TEXT NOT NULL, nonce TEXT NOT NULL);
        CREATE INDEX changes_by_holder ON changes (holder, number);
        CREATE TABLE applied (holder TEXT NOT NULL, stamp TEXT NOT NULL, PRIMARY KEY (holder, stamp))
    """,
    "conversations": """
        CREATE TABLE threads (
            thread TEXT PRIMARY KEY,
            holder TEXT NOT NULL,
            client TEXT NOT NULL,
            session_id TEXT NOT NULL,
            seen_at DOUBLE PRECISION NOT NULL,
            record TEXT NOT NULL,
            UNIQUE (holder, client, session_id)
        );
        CREATE TABLE deliveries (thread TEXT NOT NULL REFERENCES threads ON DELETE CASCADE, record TEXT NOT NULL);
        CREATE INDEX deliveries_by_thread ON deliveries (thread);
        CREATE TABLE turns (
            number {serial}, holder TEXT NOT NULL, key TEXT NOT NULL, client TEXT NOT NULL, session_id TEXT NOT NULL,
            record TEXT NOT NULL, UNIQUE (holder, key)
        );
        CREATE INDEX turns_by_session ON turns (holder, session_id)
    """,
    "search": "{search_tables}",
    "whole_erasures": """
        ALTER TABLE memories ADD COLUMN superseded_by TEXT;
        UPDATE memories SET superseded_by = {heir_in_record} WHERE state = 'superseded';
        CREATE INDEX memories_by_heir ON memories (superseded_by) WHERE superseded_by IS NOT NULL;
        CREATE INDEX pins_by_memory ON pins (memory_id);
        CREATE INDEX rules_by_memory ON rules (memory_id);
        CREATE INDEX changes_by_memory ON changes (memory_id);
        CREATE TABLE erasure_claims (memory_id TEXT NOT NULL, holder TEXT NOT NULL, PRIMARY KEY (memory_id, holder));
        CREATE TABLE wipes (number {serial}, search_index TEXT NOT NULL, is_rewritten INTEGER NOT NULL)
    """,
    "turns_in_order": """
        ALTER TABLE turns ADD COLUMN project_id TEXT;
        ALTER TABLE turns ADD COLUMN position BIGINT;
        ALTER TABLE turns ADD COLUMN said_at DOUBLE PRECISION;
        UPDATE turns SET (project_id, position, said_at) = ({order_in_record});
        CREATE INDEX turns_in_order ON turns (holder, project_id, session_id, position, said_at, number)
    """,
    "turns_for_other_machines": """
        ALTER TABLE turns ADD COLUMN branch TEXT;
        ALTER TABLE turns ADD COLUMN is_scripted INTEGER NOT NULL DEFAULT 0;
        CREATE INDEX turns_by_arrival ON turns (holder, project_id, number);
        CREATE TABLE erased_turns (number {serial}, holder TEXT NOT NULL, key TEXT NOT NULL, UNIQUE (holder, key));
        CREATE INDEX erased_turns_in_order ON erased_turns (holder, number)
    """,
}


def migrate(sql: Sql) -> None:
    """Servers that start together take turns: the first applies every missing step, in one transaction."""
    steps = {name: script.format(random=secrets.token_hex(16), **sql.words) for name, script in MIGRATIONS.items()}
    with sql.transaction():
        apply_missing(steps, "team_migrations", "The database", sql.rows, sql.run)
