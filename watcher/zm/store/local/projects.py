"""Projects, and the folders where they were seen."""

from collections.abc import Callable, Collection

from zm.store.local.database import Database
from zm.store.local.rows import Table
from zm.store.local.syncing import outbox
from zm.store.records import Checkout, Project

PROJECTS = Table("projects", Project)
CHECKOUTS = Table("checkouts", Checkout, marks=tuple)

_TABLES_BY_PROJECT = (
    "checkouts",
    "memories",
    "rules",
    "links",
    "turns",
    "facts",
    "work",
    "sessions",
    "consent_claims",
    "other_names",
)


class Projects:
    def __init__(self, database: Database, on_absorbed: Callable[[], None]) -> None:
        self._database = database
        self._on_absorbed = on_absorbed

    def all(self) -> tuple[list[Project], list[Checkout]]:
        """Checkouts come in the order in which they were saved. A root has one for each project that stood there."""
        return self._database.records(PROJECTS, "1"), self._database.records(CHECKOUTS, "1 ORDER BY rowid")

    def other_names(self) -> list[tuple[str, str, bool]]:
        """Returns each further folder or remote of a project, and whether it was adopted or only came by import."""
        return [
            (name, project_id, bool(is_adopted))
            for name, project_id, is_adopted in self._database.rows("SELECT * FROM other_names")
        ]

    def save_names(self, project_id: str, names: Collection[str], *, is_adopted: bool) -> None:
        with self._database.write(durable=True) as connection:
            statement = f"INSERT OR {'REPLACE' if is_adopted else 'IGNORE'} INTO other_names VALUES (?, ?, ?)"
            connection.executemany(statement, [(name, project_id, is_adopted) for name in names])

    def save(self, project: Project, checkout: Checkout | None, *, absorbing: str | None = None) -> None:
        """Saves both. All that belongs to the project `absorbing` becomes this project's."""
        with self._database.write() as connection:
            without_remote = "SELECT id FROM projects WHERE id IN (?, ?) AND remote IS NULL AND ? IS NOT NULL"
            for (renamed,) in connection.execute(without_remote, (project.id, absorbing, project.remote)).fetchall():
                outbox.note_new_identity(connection, renamed)
            connection.execute(f"REPLACE {PROJECTS.into}", PROJECTS.row(project))
            if checkout:
                connection.execute(f"REPLACE {CHECKOUTS.into}", CHECKOUTS.row(checkout))
            if absorbing:
                for table in _TABLES_BY_PROJECT:
                    connection.execute(
                        f"UPDATE OR REPLACE {table} SET project_id = ? WHERE project_id = ?", (project.id, absorbing)
                    )
                # What was erased there must stay out of the project that it is now part of.
                connection.execute(
                    "INSERT OR IGNORE INTO notes SELECT replace(key, ?1, ?2), value FROM notes WHERE instr(key, ?1)",
                    (f"barred {absorbing} ", f"barred {project.id} "),
                )
                outbox.note_merge(connection, absorbing, project.id)
                connection.execute("DELETE FROM projects WHERE id = ?", [absorbing])
        if absorbing:
            self._on_absorbed()
