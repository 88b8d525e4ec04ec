"""Clears what deleted rows leave in the database's files.

The need is recorded in the transaction that deletes, so the work outlasts a crash, or a backup that is in the way.
"""

from zm.store.team.databases.sql import Index, Sql


def want_wipe(sql: Sql, index: Index) -> None:
    """The index stands for the kind of rows that were deleted: memories or turns."""
    sql.run("INSERT INTO wipes (search_index, is_rewritten) VALUES (?, 0)", index)


def is_wipe_owed(sql: Sql) -> bool:
    return bool(sql.rows("SELECT 1 FROM wipes LIMIT 1"))


def wipe(sql: Sql) -> bool:
    """Returns whether it is done. It never waits for a long reader; a later call goes on where this one stopped."""
    owed = sql.rows("SELECT search_index, max(number), min(is_rewritten) FROM wipes GROUP BY search_index")
    if not owed:
        return True
    last = max(number for _, number, _ in owed)
    if indexes := [index for index, _, is_rewritten in owed if not is_rewritten]:
        if not sql.rewrite(indexes):
            return False
        sql.run("UPDATE wipes SET is_rewritten = 1 WHERE number <= ?", last)
    if not sql.empty_log():
        return False
    sql.run("DELETE FROM wipes WHERE number <= ?", last)
    return True
