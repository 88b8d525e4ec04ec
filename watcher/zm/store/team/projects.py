"""The projects that a member has, or shares with a team."""

from zm.store.records import EVERYWHERE, Project
from zm.store.team.access import Member
from zm.store.team.databases.sql import Sql, among

# Rules and threads name their project only in their record.
_USES = " UNION ALL ".join(
    f"SELECT 1 FROM {table} WHERE {table}.holder = projects.holder AND {names_it}"
    for table, names_it in {
        "memories": "project_id = projects.id",
        "turns": "project_id = projects.id",
        "links": "project_id = projects.id",
        "rules": "replace(record, projects.id, '') != record",
        "threads": "replace(record, projects.id, '') != record",
    }.items()
)


def drop_if_unused(sql: Sql, holder: str, project_id: str) -> None:
    """A project's name and remote go with the last thing that is erased from it."""
    sql.run(f"DELETE FROM projects WHERE holder = ? AND id = ? AND NOT EXISTS ({_USES})", holder, project_id)


class MemberProjects:
    def __init__(self, sql: Sql, member: Member) -> None:
        self._sql = sql
        self._member = member
        self._stored: dict[str, Project] | None = None
        self._introduced: dict[str, Project] = {}

    def all(self) -> dict[str, Project]:
        if self._stored is None:
            where = among(holder=self._member.holders)
            rows = self._sql.rows(
                f"SELECT id, name, remote FROM projects WHERE {where.sql}", *where.values, is_frequent=True
            )
            self._stored = {row[0]: Project(*row) for row in rows}
        return self._introduced | self._stored

    def introduce(self, project: Project) -> Project:
        """It is stored only once something is saved in it."""
        self._introduced[project.id] = project
        return project

    def keep(self, holder: str, project_id: str) -> None:
        if project_id != EVERYWHERE:
            project = self.all()[project_id]
            values = holder, project.id, project.name, project.remote
            self._sql.run("INSERT INTO projects VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", *values)
