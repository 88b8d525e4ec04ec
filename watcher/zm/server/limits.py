"""Rate limits. They are counted in the database, so that they hold over all servers."""

import time

from zm.base.errors import ZmError
from zm.store.team.databases.sql import Sql
from zm.store.team.identity.grants import digest_of_secret

# Each in a minute.
ANONYMOUS_REQUESTS_PER_ADDRESS = 120
SIGN_INS_PER_NAME = 10


class RateLimited(ZmError):
    code = "rate_limited"

    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many requests. Try again in {seconds} seconds.")
        self.seconds = seconds


def count(sql: Sql, who: str, limit: int) -> None:
    minute, second = divmod(int(time.time()), 60)
    ((so_far,),) = sql.rows(
        "INSERT INTO counters VALUES (?, ?, 1) ON CONFLICT (key) DO UPDATE SET "
        "count = CASE WHEN counters.minute < excluded.minute THEN 1 ELSE counters.count + 1 END, "
        "minute = CASE WHEN counters.minute < excluded.minute THEN excluded.minute ELSE counters.minute END "
        "RETURNING count",
        digest_of_secret(who),  # A name that was typed may be a password.
        minute,
        is_frequent=True,
    )
    if so_far > limit:
        raise RateLimited(60 - second)


def drop_old_counters(sql: Sql) -> None:
    sql.run("DELETE FROM counters WHERE minute < ?", int(time.time()) // 60 - 1)
