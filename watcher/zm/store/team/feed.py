"""The log of changed memories, which machines read by cursor."""

import secrets
from typing import NamedTuple

from zm.store.replication import Cursor
from zm.store.team.access import Member, team_holder
from zm.store.team.databases.sql import Sql, among

_MOST_CAUGHT_UP = 1000


class Change(NamedTuple):
    holder: str
    position: str
    memory_id: str


class Position(NamedTuple):
    number: int
    nonce: str


def changed_since(sql: Sql, holder: str, known: Position) -> set[str] | None:
    """Returns the memories' ids, or None if they are many or the database has gone back to a backup."""
    query = "SELECT number, nonce, memory_id FROM changes WHERE holder = ? AND number >= ? ORDER BY number LIMIT ?"
    rows = sql.rows(query, holder, known.number, _MOST_CAUGHT_UP)
    return {row[2] for row in rows[1:]} if 0 < len(rows) < _MOST_CAUGHT_UP and rows[0][:2] == known else None


def note_change(sql: Sql, memory_id: str, *holders: str) -> None:
    """Call it in a transaction. One holder's run one at a time, so no lower number appears after one was read."""
    sql.lock(holders)
    for holder in dict.fromkeys(holders):
        sql.run(
            "INSERT INTO changes (holder, memory_id, nonce) VALUES (?, ?, ?)", holder, memory_id, secrets.token_hex(6)
        )


class Feed:
    def __init__(self, sql: Sql, member: Member) -> None:
        self._sql = sql
        self._member = member

    def knows(self, cursor: Cursor) -> bool:
        """Returns False if the database has gone back to a backup. Its numbers then recur, but their nonces do not."""
        query = "SELECT 1 FROM changes WHERE number = ? AND holder = ? AND nonce = ?"
        return all(
            self._sql.rows(query, _number(position), holder, position.partition(":")[2])
            for holder, position in cursor.items()
        )

    def after(self, cursor: Cursor, limit: int) -> list[Change]:
        """Each holder has a position of its own, so that a new member gets all that the team had."""
        changes: list[Change] = []
        for holder in self._member.holders:
            rows = self._sql.rows(
                "SELECT number, nonce, memory_id FROM changes WHERE holder = ? AND number > ? ORDER BY number LIMIT ?",
                holder,
                _number(cursor.get(holder, "0")),
                limit - len(changes),
            )
            changes += [Change(holder, f"{number}:{nonce}", memory_id) for number, nonce, memory_id in rows]
        return changes

    def touch(self, memory_id: str) -> None:
        """Has the member's machines fetch it again."""
        note_change(self._sql, memory_id, self._member.own)

    def has_been_in(self, team: str, memory_id: str) -> bool:
        query = "SELECT 1 FROM changes WHERE memory_id = ? AND holder = ? LIMIT 1"
        return bool(self._sql.rows(query, memory_id, team_holder(team)))

    def applied(self, stamps: list[str]) -> set[str]:
        where = among(holder=[self._member.own], stamp=stamps)
        return {stamp for (stamp,) in self._sql.rows(f"SELECT stamp FROM applied WHERE {where.sql}", *where.values)}

    def note_applied(self, stamps: list[str]) -> None:
        for stamp in stamps:
            self._sql.run("INSERT INTO applied VALUES (?, ?) ON CONFLICT DO NOTHING", self._member.own, stamp)


def _number(position: str) -> int:
    return int(position.partition(":")[0])
