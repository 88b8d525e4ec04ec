"""The one place that decides what may leave this machine for a team server: what was chosen, and is not refused."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from zm.base.errors import Forbidden
from zm.base.settings import Settings
from zm.base.settings_file import change_setting
from zm.consent.decisions import Consent
from zm.projects.places import locate
from zm.projects.registry import ProjectRegistry
from zm.store.local.store import Store
from zm.store.records import EVERYWHERE, Project
from zm.store.replication import Allowance
from zm.sync.choices import Choice, Choices, account_key
from zm.sync.logins import Logins
from zm.sync.urls import endpoint_from

Refusal = Literal["ignored", "kept-local", "denied"]
Obstacle = Refusal | Literal["not-chosen"]

REMEDIES: dict[Obstacle, str] = {
    "ignored": "This project holds the ignore marker, so nothing of it goes to the team server.",
    "kept-local": "This project is kept off the server. `zm project --sync` changes that.",
    "denied": "ingest.json denies this project, so it does not sync. `zm project --sync` chooses it all the same.",
    "not-chosen": "This project was not chosen for the team server. `zm project --sync` chooses it.",
}

_SWITCHED_OFF = {
    "uploadTurns": "uploadTurns was set for another account, and is now off. `zm config` turns it on for this one.",
    "teamProjects": "Saving to the team by default was set for another account, and is now off. "
    "`zm project --default-scope team` turns it on for this one.",
}
_CARRIED_OVER = (
    "zero-memory now syncs only what you choose. From your earlier sign-in, these go on syncing: {}. Refused folders "
    "do not, and a new project does once you run `zm project --sync` in it. `zm project --no-sync` and "
    "`zm login --no-personal` stop one."
)

# The migration that brought in choices leaves this note in a store that had an account.
_SIGNED_IN_EARLIER = "signed in before uploads were chosen"


@dataclass(frozen=True)
class UploadPolicy:
    _choices: Choices
    _logins: Logins
    _store: Store
    _projects: ProjectRegistry
    _consent: Consent
    _config_file: Path

    def allowance(self, settings: Settings) -> Allowance:
        """A project that appears a moment later is not in it, and so waits until it has been judged."""
        choice = self.choice()
        homes = {project.id for project in self.syncing_projects(settings, choice)}
        if choice.personal:
            homes.add(EVERYWHERE)
        origins = self._store.replica.origins() if homes else []
        return Allowance(homes, {each for each in origins if self._is_unrefused(each, settings, choice)})

    def syncing_projects(self, settings: Settings, choice: Choice) -> list[Project]:
        chosen = [each for each in self._projects.all() if choice.all_projects or each.id in choice.projects]
        return [each for each in chosen if not self.refusal(each, settings, choice)]

    def obstacle(self, project: Project, settings: Settings, choice: Choice) -> Obstacle | None:
        """Returns why the project does not sync, if it does not."""
        is_chosen = choice.all_projects or project.id in choice.projects
        return self.refusal(project, settings, choice) or (None if is_chosen else "not-chosen")

    def refusal(self, project: Project, settings: Settings, choice: Choice) -> Refusal | None:
        if self._consent.is_project_ignored(project):
            return "ignored"
        if self._projects.named_by(project.id, settings.local_projects, within=True):
            return "kept-local"
        if project.id not in choice.despite_denial and self._consent.is_project_denied(project):
            return "denied"
        return None

    def remedy(self, obstacle: Obstacle) -> str:
        if obstacle == "denied" and self._consent.fault:  # Every project counts as denied meanwhile.
            return f"No project syncs until this is fixed: {self._consent.fault}"
        return REMEDIES[obstacle]

    def require_syncing(self, project_id: str, settings: Settings) -> None:
        """A change that is meant for the team must not wait in the outbox unnoticed."""
        project = self._projects.get(project_id)
        if obstacle := self.obstacle(project, settings, self.choice()) if project else "not-chosen":
            raise Forbidden(self.remedy(obstacle))

    def choice(self, key: str | None = None) -> Choice:
        """Without a key, it returns the choice of the account whose replica the store is."""
        self._follow_merges()
        return self._choices.all().get(key or self.account_key() or "", Choice())

    def account_key(self) -> str | None:
        account = self._store.replica.account()
        return account_key(account.server_id, account.user) if account else None

    @contextmanager
    def choosing(self, key: str, settings: Settings) -> Iterator[Choice]:
        """What was retired while it could not be sent stays on this machine, whatever is chosen now."""
        self._store.replica.keep_retired_here(self.allowance(settings))
        with self._choices.editing() as choices:
            yield choices.setdefault(key, Choice())

    def take_choice(self, key: str) -> Choice:
        """Removes the choice, and returns what it was."""
        with self._choices.editing() as choices:
            return choices.pop(key, Choice())

    def unchoose_everywhere(self, project_id: str) -> None:
        self._follow_merges()
        with self._choices.editing() as choices:
            for choice in choices.values():
                choice.projects.discard(project_id)
                choice.despite_denial.discard(project_id)

    def switch_off_settings(self, new_key: str, settings: Settings) -> None:
        """The machine is about to sync as another account, for which these settings were not made."""
        is_on = {"uploadTurns": settings.upload_turns, "teamProjects": settings.team_projects}
        if names := [name for name in is_on if is_on[name]]:
            for name in names:
                change_setting(self._config_file, name, None)
            with self._choices.editing() as choices:
                choices.setdefault(new_key, Choice()).switched_off = names

    def take_notice(self, settings: Settings) -> str:
        """Says, once, what has changed about the choices without the user's doing."""
        key, choice = self.account_key(), self.choice()
        if not (key and settings.server_url and (choice.is_untold or choice.switched_off)):
            return ""
        with self._choices.editing() as choices:
            stored = choices.get(key, Choice())
            stored.is_untold, stored.switched_off = False, []
        notices = [_SWITCHED_OFF[name] for name in choice.switched_off]
        if choice.is_untold:
            names = sorted(project.name for project in self.syncing_projects(settings, choice))
            if choice.personal:
                names.append("your personal and core memories")
            notices.append(_CARRIED_OVER.format(", ".join(names) or "nothing"))
        return " ".join(notices)

    def carry_over(self, settings: Settings) -> None:
        """Someone who signed in when everything synced keeps what synced then. It happens once."""
        key = self.account_key()
        if key is None or not self._store.journal.note(_SIGNED_IN_EARLIER):
            return
        urls = self._logins.names()
        is_signed_in = endpoint_from(settings.server_url) in urls if settings.server_url else bool(urls)
        # A backup from that time brings the note back, but not the choice.
        is_first_time = not self._choices.file.exists()
        synced = {
            each.id for each in self._projects.all() if self.refusal(each, settings, Choice()) in (None, "denied")
        }
        self._store.replica.note_unsent(besides=synced | {EVERYWHERE})
        with self._choices.editing() as choices:
            if is_signed_in and is_first_time:
                choices[key] = Choice(projects=synced, personal=True, is_untold=True)
        self._store.journal.set_note(_SIGNED_IN_EARLIER, 0)

    def _is_unrefused(self, origin: str, settings: Settings, choice: Choice) -> bool:
        """An origin is a project's id, or a folder."""
        if not os.path.isabs(origin):
            project = self._projects.get(origin)
            return project is not None and not self.refusal(project, settings, choice)
        place = locate(origin)
        if self._consent.ignore_marker(place):
            return False
        is_denied = bool(self._consent.refresh().denials_of(self._consent.reach(place)))
        return not is_denied or self._projects.find(place).id in choice.despite_denial

    def _follow_merges(self) -> None:
        """Two projects merge when they turn out to be one repository, so a choice of either is a choice of both."""
        merged = self._store.replica.merged_projects()
        if merged and any(choice.projects & merged.keys() for choice in self._choices.all().values()):
            with self._choices.editing() as choices:
                for choice in choices.values():
                    choice.projects = {merged.get(each, each) for each in choice.projects}
                    choice.despite_denial = {merged.get(each, each) for each in choice.despite_denial}
