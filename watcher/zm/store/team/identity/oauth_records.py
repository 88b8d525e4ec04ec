"""Registered OAuth clients, and requests that await a person's consent."""

import time
from typing import Literal

from pydantic import BaseModel

from zm.base.times import DAY
from zm.store.team.databases.sql import Sql

Kind = Literal["client", "request"]

_LIFETIMES: dict[Kind, float] = {"client": 30 * DAY, "request": 600}  # A client that someone signs in to stays.


class OAuthRecords:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def put(self, kind: Kind, key: str, record: BaseModel) -> None:
        expires_at = time.time() + _LIFETIMES[kind]
        self._sql.run("INSERT INTO oauth_records VALUES (?, ?, ?, ?)", kind, key, record.model_dump_json(), expires_at)

    def get(self, kind: Kind, key: str) -> str | None:
        query = "SELECT record FROM oauth_records WHERE kind = ? AND key = ? AND (expires_at IS NULL OR expires_at > ?)"
        return next((record for (record,) in self._sql.rows(query, kind, key, time.time())), None)

    def keep_for_good(self, kind: Kind, key: str) -> None:
        self._sql.run("UPDATE oauth_records SET expires_at = NULL WHERE kind = ? AND key = ?", kind, key)

    def remove(self, kind: Kind, key: str) -> bool:
        return bool(self._sql.run("DELETE FROM oauth_records WHERE kind = ? AND key = ?", kind, key))

    def drop_expired(self) -> None:
        self._sql.run("DELETE FROM oauth_records WHERE expires_at < ?", time.time())
