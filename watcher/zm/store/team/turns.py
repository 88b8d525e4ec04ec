"""Captured turns that a member chose to upload. Nobody else ever sees them."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from zm.store.records import SessionKey, Turn
from zm.store.team.access import Member, place_of
from zm.store.team.databases.sql import Labels, Sql, Where, among
from zm.store.team.databases.wiping import want_wipe
from zm.store.team.packing import packed, unpacked
from zm.store.team.projects import MemberProjects, drop_if_unused
from zm.store.team.turn_index import MemberTurnIndex


class Uploaded(NamedTuple):
    turn: Turn
    branch: str | None
    is_scripted: bool


class MemberTurns:
    def __init__(self, sql: Sql, member: Member, projects: MemberProjects) -> None:
        self._sql = sql
        self._member = member
        self._projects = projects

    def add(self, turns: Sequence[Uploaded]) -> None:
        """A turn that is known already, or was erased, is passed over."""
        self._member.check_own_write()
        own = self._member.own
        with self._sql.transaction([self._member.own]):
            for project_id in {each.turn.project_id for each in turns}:
                self._projects.keep(own, project_id)
            where = among(holder=[own], key=[each.turn.key for each in turns])
            erased = {
                key for (key,) in self._sql.rows(f"SELECT key FROM erased_turns WHERE {where.sql}", *where.values)
            }
            for turn, branch, is_scripted in (each for each in turns if each.turn.key not in erased):
                for (number,) in self._sql.rows(
                    "INSERT INTO turns (holder, key, client, session_id, project_id, position, said_at, "
                    "record, branch, is_scripted) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
                    "ON CONFLICT DO NOTHING RETURNING number",
                    *(own, turn.key, turn.client, turn.session_id, turn.project_id, turn.position, turn.at),
                    *(packed(turn), branch, int(is_scripted)),
                ):
                    self._sql.add_to_index("turn_index", number, Labels(place_of(own, turn.project_id)), turn.text)

    def erase(self, keys: Sequence[str], for_good: Collection[str] = ()) -> int:
        """The member's other machines are told of those that go for good."""
        self._member.check_own_write()
        with self._sql.transaction([self._member.own]):
            for key in (each for each in keys if each in for_good):
                self._sql.run(
                    "INSERT INTO erased_turns (holder, key) VALUES (?, ?) ON CONFLICT DO NOTHING", self._member.own, key
                )
            return delete_turns(self._sql, among(holder=[self._member.own], key=keys))

    def after(self, project_id: str, number: int, limit: int) -> list[tuple[int, Uploaded]]:
        rows = self._sql.rows(
            "SELECT number, record, branch, is_scripted FROM turns WHERE holder = ? AND project_id = ? AND number > ? "
            "ORDER BY number LIMIT ?",
            *(self._member.own, project_id, number, limit),
        )
        return [(row[0], Uploaded(unpacked(Turn, row[1]), row[2], bool(row[3]))) for row in rows]

    def erased_after(self, number: int, limit: int) -> dict[int, str]:
        query = "SELECT number, key FROM erased_turns WHERE holder = ? AND number > ? ORDER BY number LIMIT ?"
        return dict(self._sql.rows(query, self._member.own, number, limit))

    def searching(self, project_ids: Sequence[str]) -> AbstractContextManager[MemberTurnIndex]:
        return nullcontext(MemberTurnIndex(self._sql, self._member.own, project_ids))

    def count_turns(self, session: SessionKey) -> int:
        query = "SELECT count(*) FROM turns WHERE holder = ? AND client = ? AND session_id = ?"
        return int(self._sql.rows(query, self._member.own, *session)[0][0])


def delete_turns(sql: Sql, where: Where) -> int:
    sql.remove_from_index("turn_index", Where(f"number IN (SELECT number FROM turns WHERE {where.sql})", where.values))
    deleted = sql.rows(f"DELETE FROM turns WHERE {where.sql} RETURNING holder, project_id", *where.values)
    for holder, project_id in set(deleted):
        drop_if_unused(sql, holder, project_id)
    if deleted:
        want_wipe(sql, "turn_index")
    return len(deleted)
