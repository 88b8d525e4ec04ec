"""Memories and rules as one member sees them."""

import time
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from zm.base.errors import NotFound
from zm.base.redaction import redact
from zm.store.matching import Evidence, Query
from zm.store.records import EVERYWHERE, Mark, Memory, NewMemory, Rule, SessionKey, View
from zm.store.replication import Part, changed_parts, with_parts
from zm.store.team.access import Member, place_of, team_holder
from zm.store.team.databases.sql import Labels, Sql, Where, among
from zm.store.team.erasure import (
    Version,
    earlier_versions,
    erase_versions,
    hand_on_marks,
    versions,
    with_earlier_wordings,
)
from zm.store.team.feed import Position, note_change
from zm.store.team.packing import as_seen_by_others, packed, unpacked, unpacked_memory
from zm.store.team.projects import MemberProjects
from zm.store.team.search import best_in_snapshots, best_memories
from zm.store.team.snapshots import Snapshots

_MARKED = {
    "pinned": "state = 'current' AND pins.memory_id IS NOT NULL",
    "with-paths": "state = 'current' AND has_paths = 1",
    "with-commands": """state = 'current' AND replace(record, '"before":["', '') != record""",
    "disputed": "state = 'current' AND is_disputed = 1",
    "candidate": "state = 'candidate'",
}
_MOST_PLACES_IN_RAM = 50
_CHANGEABLE = "holder, project_id, state, touched_at, has_paths, is_disputed, superseded_by, record"


class MemberMemories:
    version = 0  # It lives for one request.

    def __init__(self, sql: Sql, member: Member, projects: MemberProjects, snapshots: Snapshots | None) -> None:
        self._sql = sql
        self._member = member
        self._projects = projects
        self._snapshots = snapshots

    def changing(self) -> AbstractContextManager[object]:
        return self._sql.transaction(self._member.holders)

    def save(self, added: Sequence[NewMemory] = (), changed: Sequence[Memory] = (), *, sync: bool = True) -> None:
        with self.changing():
            for each in added:
                self._add(each)
            for memory in changed:
                self._change(memory)

    def erased_with(self, memory: Memory, spared: Collection[str]) -> list[Version]:
        """Returns the memory and the earlier wordings that go with it. Raises Forbidden if it may not be erased."""
        self._member.check_erase(memory)
        administered = [team_holder(team) for team, role in self._member.teams.items() if role == "admin"]

        def may_erase(version: Version) -> bool:
            is_own = version.author == self._member.name and version.holder in self._member.holders
            return is_own or version.holder in administered

        return with_earlier_wordings(self._sql, versions(self._sql, among(id=[memory.id])), may_erase, spared)

    def erase(self, wordings: Sequence[Version], copy_id: str | None = None) -> None:
        """Erases what `erased_with` gave. A redacted copy, if there is one, becomes the heir in their place."""
        ids = {each.id for each in wordings}
        with self.changing():
            orphans = [each for each in earlier_versions(self._sql, ids) if each.superseded_by in ids]
            copy = self.get(copy_id) if copy_id else None
            # A copy with any other change would get teammates' rules for words that they never agreed to.
            if copy and (original := self.get(wordings[0].id)) and redact(original.content) == copy.content:
                hand_on_marks(self._sql, original.id, copy.id)
            for old in self.get_each([each.id for each in orphans]).values():
                if copy and copy.id != old.id and old.team in (None, copy.team):
                    self._write(old, replace(old, superseded_by=copy.id), ["state"])
                elif old.author:  # The member could not have erased a teammate's version, so the team keeps it.
                    self._find_new_heir(old, leaving=ids)
            erase_versions(self._sql, wordings)

    def line_from(self, memory_id: str) -> list[Memory]:
        """Returns the memory, what superseded it, and so on, as far as the member can see them."""
        line: dict[str, Memory] = {}
        while memory_id not in line and (memory := self.get(memory_id)):
            line[memory.id] = memory
            memory_id = memory.superseded_by or memory.id
        return list(line.values())

    def get(self, memory_id: str) -> Memory | None:
        return self.get_each([memory_id]).get(memory_id)

    def get_each(self, memory_ids: Collection[str]) -> dict[str, Memory]:
        return {memory.id: memory for memory in self._select(among(id=memory_ids)).values()}

    def with_digest(self, digest: str, project_id: str) -> list[Memory]:
        return list(self._select(among(digest=[digest], project_id=[project_id])).values())

    def alike(self, digest: str, gist: str, project_ids: Sequence[str]) -> list[Memory]:
        homes = among(project_id=project_ids)
        where = Where(f"(digest = ? OR gist = ?) AND {homes.sql}", [digest, gist, *homes.values])
        return list(self._select(where).values())

    def newest(self, view: View, limit: int) -> list[Memory]:
        where = self._in_view(view)
        newest = f"number IN (SELECT number FROM memory_index WHERE {where.sql} ORDER BY number DESC LIMIT ?)"
        return list(self._select(Where(newest, [*where.values, limit])).values())

    def marked(self, mark: Mark, project_ids: Sequence[str], limit: int) -> list[Memory]:
        homes = among(project_id=project_ids)
        return list(self._select(Where(f"{_MARKED[mark]} AND {homes.sql}", homes.values), limit).values())

    def count(self, view: View) -> int:
        where = self._in_view(view)
        return int(self._sql.rows(f"SELECT count(*) FROM memory_index WHERE {where.sql}", *where.values)[0][0])

    def match(self, query: Query, view: View, limit: int) -> list[tuple[Memory, Evidence]]:
        if (found := self._match_in_ram(query, view, limit)) is not None:
            return found
        best = best_memories(self._sql, self._in_view(view), query, limit)
        return [(memory, best[number]) for number, memory in self._select(among(number=best)).items()]

    def touched(self, *, session: SessionKey | None = None, since: float = 0) -> list[Memory]:
        if session is None:
            return list(self._select(Where("touched_at >= ?", [since])).values())
        own = self._select(among(session_id=[session.session_id], author=[self._member.name]))
        return [memory for memory in own.values() if memory.client == session.client]

    def teams_in(self, project_id: str) -> set[str]:
        query = "SELECT 1 FROM memory_index WHERE place = ? LIMIT 1"
        return {team for team in self._member.teams if self._sql.rows(query, place_of(team_holder(team), project_id))}

    def rules(self, view: View) -> list[Rule]:
        rules = self.rules_of(None)
        memories = self.get_each(rules)
        in_force = [
            replace(rule, memory=memory)
            for rule in rules.values()
            if (memory := memories.get(rule.memory_id)) and memory.state == "current"
            if view.project_ids is None or rule.project_id in view.project_ids
        ]
        return sorted(in_force, key=lambda rule: (not rule.pinned, rule.created_at))

    def rules_of(self, memory_ids: Collection[str] | None) -> dict[str, Rule]:
        """Returns the member's rules by memory id, whether or not they are in force."""
        where = among(holder=[self._member.own], memory_id=memory_ids)
        rows = self._sql.rows(f"SELECT memory_id, record FROM rules WHERE {where.sql}", *where.values)
        return {memory_id: unpacked(Rule, record) for memory_id, record in rows}

    def save_rule(self, rule: Rule) -> None:
        with self.changing():
            self.remove_rule(rule.memory_id)
            self._projects.keep(self._member.own, rule.project_id)
            self._sql.run("INSERT INTO rules VALUES (?, ?, ?)", self._member.own, rule.memory_id, packed(rule))

    def remove_rule(self, memory_id: str) -> bool:
        self._member.check_own_write()
        with self.changing():
            note_change(self._sql, memory_id, self._member.own)
            return bool(
                self._sql.run("DELETE FROM rules WHERE holder = ? AND memory_id = ?", self._member.own, memory_id)
            )

    def _match_in_ram(self, query: Query, view: View, limit: int) -> list[tuple[Memory, Evidence]] | None:
        """A transaction sees changes that may yet be rolled back, so it must not refresh a snapshot."""
        places = sorted(set(self._places(view)))
        if self._snapshots is None or self._sql.in_transaction or len(places) > _MOST_PLACES_IN_RAM:
            return None
        latest = "SELECT holder, number, nonce FROM changes WHERE holder = ? ORDER BY number DESC LIMIT 1"
        parts = [f"SELECT * FROM ({latest}) AS latest"] * len(self._member.holders)
        parts.append("SELECT '', 0, memory_id FROM pins WHERE holder = ?")
        rows = self._sql.rows(" UNION ALL ".join(parts), *self._member.holders, self._member.own, is_frequent=True)
        positions = {holder: Position(number, nonce) for holder, number, nonce in rows if holder}
        pinned, name = {memory_id for holder, _, memory_id in rows if not holder}, self._member.name
        found = best_in_snapshots(self._sql, self._snapshots.of(places, positions), view, query, limit)
        if found is None:
            return None
        return [
            (replace(memory, pinned=True) if memory.id in pinned else memory, evidence)
            for row, evidence in found
            for memory in [row.memory if row.author == name else row.for_others]
        ]

    def _select(self, where: Where, limit: int = 1 << 40) -> dict[int, Memory]:
        """Returns the memories by row number, newest first."""
        visible = among(**{"memories.holder": self._member.holders})
        rows = self._sql.rows(
            "SELECT number, author, record, pins.memory_id IS NOT NULL FROM memories "
            "LEFT JOIN pins ON pins.holder = ? AND pins.memory_id = id "
            f"WHERE {where.sql} AND {visible.sql} ORDER BY number DESC LIMIT ?",
            self._member.own,
            *where.values,
            *visible.values,
            limit,
        )
        found = {}
        for number, author, record, pinned in rows:
            memory = replace(unpacked_memory(record), pinned=True) if pinned else unpacked_memory(record)
            found[number] = memory if author == self._member.name else as_seen_by_others(memory, author)
        return found

    def _in_view(self, view: View) -> Where:
        return among(place=self._places(view), kind=view.kinds, scope=view.scopes)

    def _places(self, view: View) -> list[str]:
        project_ids = [EVERYWHERE, *self._projects.all()] if view.project_ids is None else view.project_ids
        return self._member.places(project_ids)

    def _add(self, new: NewMemory) -> None:
        memory, holder = new.memory, self._member.holder_for(new.memory)
        self._member.check_add(memory)
        ((number,),) = self._sql.rows(
            f"INSERT INTO memories (id, author, session_id, digest, gist, {_CHANGEABLE}) "
            f"VALUES ({', '.join('?' * 13)}) RETURNING number",
            *(memory.id, self._member.name, memory.session_id, new.digest, memory.gist),
            *_changeable(memory, holder),
        )
        self._projects.keep(holder, memory.project_id)
        if memory.state == "current":
            self._index(number, memory)
            if new.vector is not None:  # The server keeps none for passages.
                self._sql.set_vector("memory_index", number, new.vector.reshape(-1, new.vector.shape[-1])[0])
        if memory.pinned:
            self._pin(memory)
        note_change(self._sql, memory.id, holder)

    def _change(self, after: Memory) -> None:
        before = self.get(after.id)
        if before is None:
            raise NotFound(f"There is no memory {after.id}.")
        parts = changed_parts(before, after)
        self._member.check_change(before, after, parts)
        if "pin" in parts:
            parts.remove("pin")
            self._pin(after)
            note_change(self._sql, after.id, self._member.own)
        if parts:
            self._write(before, after, parts)
        if before.team and after.team != before.team:
            self._follow_out_of_team(before)

    def _follow_out_of_team(self, gone: Memory) -> None:
        """Its author's earlier wordings leave the team with it."""
        holder = self._member.holder_for(gone)
        earlier = [each for each in earlier_versions(self._sql, [gone.id]) if each.holder == holder]
        own_ids = {each.id for each in earlier if each.author == self._member.name}
        leaving = {gone.id, *own_ids}
        orphans = [each.id for each in earlier if each.id not in leaving and each.superseded_by in leaving]
        for old in self.get_each(orphans).values():
            self._find_new_heir(old, leaving)
        for own in self.get_each(own_ids).values():
            self._write(own, replace(own, scope="project", team=None), ["place"])

    def _find_new_heir(self, old: Memory, leaving: Collection[str]) -> None:
        """A team's memory whose heir leaves passes to the next heir that stays, or else is current again."""
        later = self.line_from(old.id)[1:]
        heir = next((each for each in later if each.team == old.team and each.id not in leaving), None)
        self._write(old, replace(old, superseded_by=heir.id) if heir else revived(old), ["state"])

    def _write(self, before: Memory, after: Memory, parts: Collection[Part]) -> None:
        ((number, record),) = self._sql.rows("SELECT number, record FROM memories WHERE id = ?", after.id)
        memory = with_parts(unpacked_memory(record), after, parts)
        holder = self._member.holder_for(memory)
        self._sql.run(
            f"UPDATE memories SET ({_CHANGEABLE}) = (?, ?, ?, ?, ?, ?, ?, ?) WHERE number = ?",
            *_changeable(memory, holder),
            number,
        )
        self._projects.keep(holder, memory.project_id)
        if memory.state != "current":
            self._sql.remove_from_index("memory_index", among(number=[number]))
        elif before.state != "current":
            self._index(number, memory)
            # Bringing a memory back must not bring back someone else's rule.
            self._sql.run("DELETE FROM rules WHERE memory_id = ? AND holder != ?", memory.id, self._member.own)
        elif "cues" in parts:
            self._sql.remove_from_index("memory_index", among(number=[number]))
            self._index(number, memory)
        elif (labels := self._labels(memory)) != self._labels(before):
            self._sql.run("UPDATE memory_index SET (place, kind, scope) = (?, ?, ?) WHERE number = ?", *labels, number)
        note_change(self._sql, memory.id, self._member.holder_for(before), holder)

    def _pin(self, memory: Memory) -> None:
        statement = (
            "INSERT INTO pins VALUES (?, ?)" if memory.pinned else "DELETE FROM pins WHERE holder = ? AND memory_id = ?"
        )
        self._sql.run(statement, self._member.own, memory.id)

    def _index(self, number: int, memory: Memory) -> None:
        self._sql.add_to_index("memory_index", number, self._labels(memory), "\n".join([memory.content, *memory.cues]))

    def _labels(self, memory: Memory) -> Labels:
        return Labels(place_of(self._member.holder_for(memory), memory.project_id), memory.kind, memory.scope)


def revived(memory: Memory) -> Memory:
    return replace(memory, state="current", state_changed_at=time.time(), state_reason=None, superseded_by=None)


def _changeable(memory: Memory, holder: str) -> tuple[object, ...]:
    touched_at = max(memory.created_at, memory.state_changed_at or 0)
    marks = int(bool(memory.paths)), int(memory.dispute_id is not None)
    record = packed(replace(memory, pinned=False, author=None))
    return holder, memory.project_id, memory.state, touched_at, *marks, memory.superseded_by, record
