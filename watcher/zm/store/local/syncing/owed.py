"""Reads from the outbox what the server is owed, within what may leave this machine."""

import sqlite3

from zm.store.local.journal import LINKS
from zm.store.local.memories import RULES, read_memory
from zm.store.local.rows import listed
from zm.store.local.syncing import outbox
from zm.store.replication import Allowance, Pending

USER = "(SELECT user FROM account)"

_HOMES = "(SELECT value FROM json_each(:homes))"
# A condition on `memories`. The folder that a private memory was saved in must be free of refusals too, and so must
# the projects that a personal memory came from.
_MAY_LEAVE = f"""(
    memories.project_id IN {_HOMES} AND NOT EXISTS (
        SELECT 1 FROM origins WHERE origins.memory_id = memories.id
        AND iif({outbox.IS_FOLDER}, memories.team IS NULL, memories.project_id = '')
        AND origins.project_id NOT IN (SELECT value FROM json_each(:origins))
    )
)"""
_CHANGES = f"""
    FROM outbox LEFT JOIN memories ON id = outbox.memory_id LEFT JOIN replicated USING (memory_id)
    WHERE (replicated.user IS NULL OR replicated.user = {USER})
"""
# An erasure always goes, unless it only makes way for a redacted copy that cannot. So does a take-back from a team.
# Otherwise nothing goes of a memory that lives in a repository's file, or that was retired before it could be sent.
_OWED = f"""{_CHANGES} AND CASE
    WHEN part = 'erase' THEN NOT EXISTS (
        SELECT 1 FROM replacements JOIN memories ON id = new_id WHERE old_id = outbox.memory_id AND NOT {_MAY_LEAVE}
    )
    WHEN part = 'audience' AND id IS NOT NULL AND team IS NULL THEN TRUE
    ELSE {_MAY_LEAVE}
        AND (scope != 'team' OR team IS NOT NULL OR replicated.user IS NOT NULL)
        AND (replicated.user IS NOT NULL OR part = 'new' OR state = 'current')
        AND (part != 'rule' OR NOT EXISTS (
            SELECT 1 FROM rules WHERE rules.memory_id = id AND rules.project_id NOT IN {_HOMES}
        ))
END"""


def oldest(connection: sqlite3.Connection, allowance: Allowance, limit: int) -> list[str]:
    query = f"SELECT memory_id {_OWED} ORDER BY outbox.rowid LIMIT {limit}"
    return [memory_id for (memory_id,) in connection.execute(query, _values(allowance))]


def with_heirs_first(connection: sqlite3.Connection, allowance: Allowance, memory_ids: list[str]) -> list[Pending]:
    """Each change comes after that of the memory that takes its place, so that the server never lacks an heir."""
    found: dict[str, Pending] = {}
    for memory_id in memory_ids:
        line: dict[str, Pending] = {}
        while memory_id not in found and memory_id not in line and (each := _read(connection, memory_id, allowance)):
            line[memory_id] = each
            memory_id = (each.memory.superseded_by if each.memory else each.replaced_by) or memory_id
        found |= reversed(line.items())
    return list(found.values())


def count_pending(connection: sqlite3.Connection, allowance: Allowance) -> int:
    return int(connection.execute(f"SELECT count(DISTINCT memory_id) {_OWED}", _values(allowance)).fetchone()[0])


def count_held(connection: sqlite3.Connection, allowance: Allowance) -> int:
    query = (
        f"SELECT count(DISTINCT memory_id) {_CHANGES} AND id IS NOT NULL AND NOT {_MAY_LEAVE} "
        f"AND (replicated.user IS NOT NULL OR team IS NOT NULL OR (project_id != '' AND project_id IN {_HOMES}))"
    )
    return int(connection.execute(query, _values(allowance)).fetchone()[0])


def keep_retired_here(connection: sqlite3.Connection, allowance: Allowance) -> None:
    unsent = f"replicated.user IS NULL AND team IS NULL AND state != 'current' AND NOT {_MAY_LEAVE}"
    connection.execute(
        f"DELETE FROM outbox WHERE rowid IN (SELECT outbox.rowid {_CHANGES} AND part = 'new' AND {unsent})",
        _values(allowance),
    )


def _read(connection: sqlite3.Connection, memory_id: str, allowance: Allowance) -> Pending | None:
    values = _values(allowance) | {"id": memory_id}

    def finds(query: str) -> bool:
        return connection.execute(query, values).fetchone() is not None

    stamps = outbox.stamps(connection, memory_id)  # First, so that no stamp is newer than the values that go with it.
    memory = read_memory(connection, memory_id)
    if not finds(f"SELECT 1 {_OWED} AND outbox.memory_id = :id"):
        return None
    is_replicated = finds("SELECT 1 FROM replicated WHERE memory_id = :id")
    if memory is None:  # It may have been erased just now.
        query = "SELECT id FROM replacements JOIN memories ON id = new_id WHERE old_id = :id"
        (replaced_by,) = connection.execute(query, values).fetchone() or [None]
        return Pending(memory_id, outbox.stamps(connection, memory_id), None, None, [], is_replicated, replaced_by)
    if not memory.author and finds("SELECT 1 FROM unconfirmed WHERE memory_id = :id"):
        is_replicated = False
    if not finds(f"SELECT 1 FROM memories WHERE id = :id AND {_MAY_LEAVE}"):
        taken_back = stamps.get("audience")
        return Pending(memory_id, {"audience": taken_back}, None, None, [], is_replicated) if taken_back else None
    row = connection.execute(f"{RULES.select} WHERE memory_id = :id", values).fetchone()
    rule = RULES.record(row) if row else None
    if rule and rule.project_id not in allowance.homes:  # Its stamp stays in the outbox until that is chosen.
        rule = None
        stamps.pop("rule", None)
    links = connection.execute(
        f"{LINKS.select} JOIN memories ON id = target WHERE links.source = :id "
        f"AND ({_MAY_LEAVE} OR target IN (SELECT memory_id FROM replicated))",
        values,
    )
    return Pending(memory_id, stamps, memory, rule, list(map(LINKS.record, links)), is_replicated)


def _values(allowance: Allowance) -> dict[str, str]:
    return {"homes": listed(allowance.homes), "origins": listed(allowance.origins)}
