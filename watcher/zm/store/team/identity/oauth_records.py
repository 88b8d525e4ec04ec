"""Registered OAuth clients, and requests that await a person's consent."""

import time
from typing import Literal

from zm.store.team.databases.sql import Sql

Kind = Literal["client", "request"]


class OAuthRecords:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def put(self, kind: Kind, key: str, record: str, seconds: float) -> None:
        self._sql.run("INSERT INTO oauth_records VALUES (?, ?, ?, ?)", kind, key, record, time.time() + seconds)

    def get(self, kind: Kind, key: str) -> str | None:
        query = "SELECT record FROM oauth_records WHERE kind = ? AND key = ? AND (expires_at IS NULL OR expires_at > ?)"
        return next((record for (record,) in self._sql.rows(query, kind, key, time.time())), None)

    def keep_for_good(self, kind: Kind, key: str) -> None:
        self._sql.run("UPDATE oauth_records SET expires_at = NULL WHERE kind = ? AND key = ?", kind, key)

    def remove(self, kind: Kind, key: str) -> bool:
        return bool(self._sql.run("DELETE FROM oauth_records WHERE kind = ? AND key = ?", kind, key))

    def drop_expired(self) -> None:
        self._sql.run("DELETE FROM oauth_records WHERE expires_at < ?", time.time())
