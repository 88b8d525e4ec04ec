"""Clears what deleted rows leave in the database's files.

The need is recorded in the transaction that deletes, so the work outlasts a crash, or a backup that is in the way.
"""

from zm.store.team.databases.sql import Index, Sql, among


def want_wipe(sql: Sql, index: Index) -> None:
    """The index stands for the kind of rows that were deleted: memories or turns."""
    sql.run("INSERT INTO wipes (search_index, is_rewritten) VALUES (?, 0)", index)


def is_wipe_owed(sql: Sql) -> bool:
    return bool(sql.rows("SELECT 1 FROM wipes LIMIT 1"))


def wipe(sql: Sql) -> bool:
    """Returns whether it is done. It never waits for a long reader; a later call goes on where this one stopped."""
    owed = sql.rows("SELECT search_index, number, is_rewritten FROM wipes ORDER BY number LIMIT 10000")
    if not owed:
        return True
    # By number, since an erasure with a lower one may commit meanwhile.
    where = among(number=[number for _, number, _ in owed])
    if indexes := sorted({index for index, _, is_rewritten in owed if not is_rewritten}):
        if not sql.rewrite(indexes):
            return False
        sql.run(f"UPDATE wipes SET is_rewritten = 1 WHERE {where.sql}", *where.values)
    if not sql.empty_log():
        return False
    sql.run(f"DELETE FROM wipes WHERE {where.sql}", *where.values)
    return True
