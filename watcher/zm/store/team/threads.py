"""A member's thread tokens. One says which conversation and project a call belongs to, and grants nothing."""

import time

from zm.base.times import DAY
from zm.store.records import Delivery, Session, SessionKey
from zm.store.team.access import Member
from zm.store.team.databases.sql import Sql
from zm.store.team.packing import packed, unpacked
from zm.store.team.projects import MemberProjects


def drop_idle_threads(sql: Sql) -> None:
    sql.run("DELETE FROM threads WHERE seen_at < ?", time.time() - DAY)


class MemberThreads:
    def __init__(self, sql: Sql, member: Member, projects: MemberProjects) -> None:
        self._sql = sql
        self._own = member.own
        self._projects = projects

    def get(self, key: SessionKey) -> Session | None:
        return self._first("client = ? AND session_id = ?", *key)

    def find(self, id_or_thread: str) -> Session | None:
        return self._first("(thread = ? OR session_id = ?)", id_or_thread, id_or_thread)

    def save(self, session: Session, delivery: Delivery | None = None) -> None:
        with self._sql.transaction([self._own]):
            # Another server may have opened it a moment ago.
            session.thread = (self.get(session.key) or session).thread
            self._projects.keep(self._own, session.project_id)
            self._sql.run(
                "INSERT INTO threads VALUES (?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (thread) DO UPDATE SET record = excluded.record",
                *(session.thread, self._own, *session.key, time.time(), packed(session)),
            )
            if delivery:
                self.record(session, delivery)

    def record(self, session: Session, delivery: Delivery) -> None:
        touch = "UPDATE threads SET seen_at = ? WHERE thread = ? AND holder = ?"
        if self._sql.run(touch, time.time(), session.thread, self._own):
            self._sql.run("INSERT INTO deliveries VALUES (?, ?)", session.thread, packed(delivery))

    def deliveries(self, key: SessionKey) -> list[Delivery]:
        rows = self._sql.rows(
            "SELECT deliveries.record FROM threads JOIN deliveries USING (thread) "
            "WHERE holder = ? AND client = ? AND session_id = ?",
            *(self._own, *key),
        )
        found = [unpacked(Delivery, record, "whole_ids", "clipped_ids") for (record,) in rows]
        return sorted(found, key=lambda delivery: delivery.at)

    def _first(self, condition: str, *values: str) -> Session | None:
        query = f"SELECT record FROM threads WHERE holder = ? AND {condition} ORDER BY seen_at DESC LIMIT 1"
        return next((unpacked(Session, record) for (record,) in self._sql.rows(query, self._own, *values)), None)
