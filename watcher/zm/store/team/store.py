"""Puts together the store that one member has for one request."""

from zm.store.team.access import Member
from zm.store.team.databases.sql import Sql
from zm.store.team.erasure import MemberErasures
from zm.store.team.feed import Feed
from zm.store.team.journal import MemberJournal
from zm.store.team.memories import MemberMemories
from zm.store.team.projects import MemberProjects
from zm.store.team.snapshots import Snapshots
from zm.store.team.threads import MemberThreads
from zm.store.team.turns import MemberTurns


class MemberStore:
    def __init__(self, sql: Sql, member: Member, snapshots: Snapshots | None = None) -> None:
        self.member = member
        self.projects = MemberProjects(sql, member)
        self.memories = MemberMemories(sql, member, self.projects, snapshots)
        self.journal = MemberJournal(sql, member, self.memories)
        self.sessions = MemberThreads(sql, member, self.projects)
        self.conversations = MemberTurns(sql, member, self.projects)
        self.erasures = MemberErasures(sql, member)
        self.feed = Feed(sql, member)
