"""What one operation is given: who calls, from which project, and what there is to work with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from zm.api.core import Core
from zm.api.runtime import Runtime
from zm.api.services import Attachment, Caller, Services
from zm.base.errors import Forbidden
from zm.base.paths import Paths
from zm.base.settings import LoadedSettings, Settings
from zm.projects.places import Place, locate
from zm.store.records import Project

Report = Callable[[str, int, int], None]  # Takes a step's name, how much of it is done, and its total.


def _report_nothing(_step: str, _done: int, _total: int) -> None:
    pass


@dataclass
class Context:
    """On a user's machine it has a runtime. On the team server it has one member's services instead."""

    caller: Caller
    runtime: Runtime | None = None
    member_services: Services | None = None
    report: Report = _report_nothing
    project_hint: str | None = None
    thread: str | None = None

    @classmethod
    def of_person(
        cls, runtime: Runtime, folder: str, variables: Mapping[str, str], report: Report = _report_nothing
    ) -> "Context":
        """Makes the context of one zm command."""
        settings = runtime.settings(variables).settings
        return cls(Caller("cli", folder, settings, variables=variables, is_person=True), runtime, report=report)

    @property
    def services(self) -> Services:
        """These work alike on a machine and on the team server."""
        return self.member_services or self.core.services

    @property
    def machine(self) -> Runtime:
        if self.runtime is None:
            raise Forbidden("This needs checkouts and consent, so it works only through `zm mcp` on your own machine.")
        return self.runtime

    @property
    def core(self) -> Core:
        """Raises Forbidden on the team server, and StoreError if the store does not open."""
        return self.machine.core()

    @property
    def local_core(self) -> Core | None:
        """Is None on the team server, for an operation that does more on a machine."""
        return self.runtime.core() if self.runtime else None

    @property
    def paths(self) -> Paths:
        return self.machine.paths

    @property
    def loaded(self) -> LoadedSettings:
        """Returns the settings as they are now, with their faults."""
        return self.machine.settings(self.caller.variables)

    @property
    def settings(self) -> Settings:
        return self.loaded.settings if self.runtime else self.caller.settings

    @cached_property
    def place(self) -> Place:
        """Returns where the caller is, whichever project the request names."""
        return locate(self.caller.folder)

    @cached_property
    def attachment(self) -> Attachment:
        """Finds the project and session that the request is about. Raises Forbidden under an ignore marker."""
        return self.services.directory.attach(self.caller, self.project_hint, self.thread)

    @property
    def project(self) -> Project:
        """Returns the project of a command, to which even the root folder is one."""
        return self.attachment.project or self.core.projects.attach(self.place)

    def refuse_if_ignored(self, project_id: str) -> None:
        if project := self.core.projects.get(project_id):
            self.core.consent.refuse_if_project_ignored(project)

    def credit(self, memory_ids: Sequence[str]) -> None:
        """Notes that the calling session has plainly used these memories."""
        if self.runtime and self.attachment.session:
            self.core.usage.credit(self.attachment.session.key, memory_ids)
