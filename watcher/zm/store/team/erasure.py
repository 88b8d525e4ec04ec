"""Erases memories with their earlier wordings, whoever asks: a member, or the operator who removes a user or a team."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from zm.base.redaction import redact
from zm.store.records import Rule
from zm.store.team.access import Member, team_holder, user_holder
from zm.store.team.databases.sql import Sql, Where, among
from zm.store.team.databases.wiping import want_wipe
from zm.store.team.feed import note_change
from zm.store.team.packing import packed, unpacked
from zm.store.team.projects import drop_if_unused


class Version(NamedTuple):
    """This is one wording of a memory, whoever may see it."""

    id: str
    holder: str
    author: str
    superseded_by: str | None
    project_id: str


def versions(sql: Sql, where: Where) -> list[Version]:
    query = f"SELECT id, holder, author, superseded_by, project_id FROM memories WHERE {where.sql} ORDER BY number"
    return [Version(*row) for row in sql.rows(query, *where.values)]


def earlier_versions(sql: Sql, memory_ids: Iterable[str], spared: Collection[str] = ()) -> list[Version]:
    """Returns all that these memories superseded, directly or not. Each comes after the one that superseded it."""
    found, heirs = [], list(memory_ids)
    seen = set(heirs)
    while heirs:
        for version in versions(sql, among(superseded_by=[heirs.pop()])):
            if version.id not in seen and version.id not in spared:
                seen.add(version.id)
                heirs.append(version.id)
                found.append(version)
    return found


def with_earlier_wordings(
    sql: Sql, named: Sequence[Version], may_erase: Callable[[Version], bool], spared: Collection[str] = ()
) -> list[Version]:
    """An author's own drafts go with a memory. Someone else's wording goes only if the eraser could have named it."""
    chosen = {version.id: version for version in named}
    for version in earlier_versions(sql, list(chosen), spared):
        heir = chosen.get(version.superseded_by or "")
        is_draft = heir and heir.author == version.author and version.holder in (heir.holder, user_holder(heir.author))
        if is_draft or may_erase(version):
            chosen[version.id] = version
    return list(chosen.values())


def erase_versions(sql: Sql, doomed: Sequence[Version]) -> None:
    """Everyone's pins, rules and links go too. The ids stay, so that machines hear of it and none offers them."""
    for version in doomed:
        sql.remove_from_index(
            "memory_index", Where("number IN (SELECT number FROM memories WHERE id = ?)", [version.id])
        )
        for rows in ("pins WHERE memory_id", "rules WHERE memory_id", "links WHERE source", "links WHERE target"):
            sql.run(f"DELETE FROM {rows} = ?", version.id)
        sql.run("DELETE FROM memories WHERE id = ?", version.id)
        _note_erased(sql, version.id, version.holder)
    for holder, project_id in {(version.holder, version.project_id) for version in doomed}:
        drop_if_unused(sql, holder, project_id)
    if doomed:
        want_wipe(sql, "memory_index")


def hand_on_marks(sql: Sql, memory_id: str, copy_id: str) -> None:
    """Gives everyone's pins, rules and links to the redacted copy for which a memory is about to be erased."""
    for holder, record in sql.rows("SELECT holder, record FROM rules WHERE memory_id = ?", memory_id):
        rule = unpacked(Rule, record, memory_id=copy_id)
        rule = replace(rule, text=redact(rule.text), applies_when=rule.applies_when and redact(rule.applies_when))
        sql.run("INSERT INTO rules VALUES (?, ?, ?) ON CONFLICT DO NOTHING", holder, copy_id, packed(rule))
        note_change(sql, copy_id, holder)
    for (holder,) in sql.rows("SELECT holder FROM pins WHERE memory_id = ?", memory_id):
        sql.run("INSERT INTO pins VALUES (?, ?) ON CONFLICT DO NOTHING", holder, copy_id)
        note_change(sql, copy_id, holder)
    for *ends, link_type, project_id, holder in sql.rows("SELECT * FROM links WHERE ? IN (source, target)", memory_id):
        source, target = (copy_id if each == memory_id else each for each in ends)
        values = source, target, link_type, project_id, holder
        sql.run("INSERT INTO links VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", *values)
        note_change(sql, source, holder)


def _note_erased(sql: Sql, memory_id: str, holder: str) -> None:
    sql.run("INSERT INTO erased VALUES (?, ?)", memory_id, holder)
    note_change(sql, memory_id, holder)


class MemberErasures:
    """Tells what is known about ids that the member cannot read.

    After going back to a backup, the server hears of erasures of memories that it does not have, and so cannot tell who
    was entitled to them. It keeps each as a claim, and judges that when a machine offers the memory.
    """

    def __init__(self, sql: Sql, member: Member) -> None:
        self._sql = sql
        self._member = member

    def was_erased(self, memory_id: str) -> bool:
        where = among(memory_id=[memory_id], holder=self._member.holders)
        query = f"SELECT 1 FROM erased WHERE {where.sql} UNION ALL SELECT 1 FROM erasure_claims WHERE {where.sql}"
        return bool(self._sql.rows(query, *where.values, *where.values))

    def is_id_taken(self, memory_id: str) -> bool:
        """Returns whether anyone has or had it. An export keeps its ids, and may be imported by someone else."""
        query = "SELECT 1 FROM memories WHERE id = ? UNION ALL SELECT 1 FROM erased WHERE memory_id = ?"
        return bool(self._sql.rows(query, memory_id, memory_id))

    def is_left_with_team(self, memory_id: str) -> bool:
        """Returns whether the member wrote it, and it is still there although they can no longer read it."""
        return any(each.author == self._member.name for each in versions(self._sql, among(id=[memory_id])))

    def claim(self, memory_id: str) -> None:
        if not self.is_id_taken(memory_id):
            self._sql.run("INSERT INTO erasure_claims VALUES (?, ?)", memory_id, self._member.own)
            note_change(self._sql, memory_id, self._member.own)

    def is_claimed_by_teammate(self, memory_id: str) -> bool:
        return bool(self._claimants(memory_id, among(team=list(self._member.teams))))

    def uphold_admins_claim(self, memory_id: str, team: str | None) -> bool:
        """Returns whether an admin had erased the memory that is being offered to the team."""
        if team not in self._member.teams or not self._claimants(memory_id, among(team=[team], role=["admin"])):
            return False
        _note_erased(self._sql, memory_id, team_holder(team))
        return True

    def _claimants(self, memory_id: str, members: Where) -> list[str]:
        query = (
            "SELECT user_name FROM erasure_claims JOIN members ON holder = ? || user_name "
            f"WHERE memory_id = ? AND {members.sql}"
        )
        return [name for (name,) in self._sql.rows(query, user_holder(""), memory_id, *members.values)]
