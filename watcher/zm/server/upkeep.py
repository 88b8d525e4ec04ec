"""Background work. Every server does it, and none depends on another."""

import logging
import threading
import time
from contextlib import suppress

from zm.base.errors import StoreError
from zm.search.encoder import MEMORY_TOKENS, TURN_TOKENS
from zm.server.backend import Backend
from zm.server.limits import drop_old_counters
from zm.store.team.databases.sql import SIGN_INS, Index, Sql
from zm.store.team.databases.wiping import wipe
from zm.store.team.identity.grants import Grants
from zm.store.team.identity.oauth_records import OAuthRecords
from zm.store.team.threads import drop_idle_threads
from zm.store.team.vectors import without_vector

log = logging.getLogger(__name__)

_TOKENS: dict[Index, int] = {"memory_index": MEMORY_TOKENS, "turn_index": TURN_TOKENS}
_BATCH = 16
_LOOK_SECONDS = 5  # For what a server that has died left undone.
_TIDY_SECONDS = 600
_WIPE_AGAIN_SECONDS = 1


def embed_some(backend: Backend, sql: Sql) -> bool:
    """Returns whether there may be more to do."""
    for index, max_tokens in _TOKENS.items():
        rows = [] if backend.encoder.absence else without_vector(sql, index, _BATCH)
        for number, texts in rows:
            vector = backend.encoder.embed_row(texts, max_tokens)
            if vector is None:
                return False
            sql.set_vector(index, number, vector)
        if rows:
            return True
    return False


def keep_up(backend: Backend, stopping: threading.Event) -> None:
    tidy_at = 0.0
    while not stopping.is_set():
        backend.vectors_wanted.clear()
        is_wiped = True
        try:
            with backend.database.connect() as sql:
                is_wiped = wipe(sql)
                if time.monotonic() >= tidy_at:
                    _tidy(sql)
                    tidy_at = time.monotonic() + _TIDY_SECONDS
                if embed_some(backend, sql):
                    continue
        except Exception as error:
            log.error("Background work failed: %s", error)
        backend.vectors_wanted.wait(_LOOK_SECONDS if is_wiped else _WIPE_AGAIN_SECONDS)
    with suppress(StoreError), backend.database.connect() as sql:
        wipe(sql)


def _tidy(sql: Sql) -> None:
    with sql.transaction([SIGN_INS]):
        Grants(sql).drop_expired()
        OAuthRecords(sql).drop_expired()
        drop_idle_threads(sql)
    drop_old_counters(sql)
