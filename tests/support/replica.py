"""A machine that syncs from the test's own process."""

import json

from support.in_process import OpenCore
from support.team_server import REMOTE
from zm.projects.places import locate
from zm.store.records import Erasure
from zm.sync.signing_in import given_token


class Replica(OpenCore):
    """It syncs only when the test says so. By default everything is chosen to sync."""

    def __init__(self, machine, person, **chosen):
        machine.git("remote", "add", "origin", REMOTE)
        machine.configure(serverUrl=f"{person.url}/mcp", backups=False)
        self.machine, self.person = machine, person
        super().__init__(machine.paths, machine.project)
        self.settings = self.runtime.settings
        self.uploads = self.core.syncer.uploads
        login = {f"{person.url}/mcp": {"tokens": given_token(person.token).model_dump()}}
        machine.paths.state.mkdir(parents=True, exist_ok=True)
        machine.paths.login_file.write_text(json.dumps(login))
        self.sync()
        self.choose(**chosen or {"all_projects": True, "personal": True})

    def choose(self, *folders, **switches):
        with self.uploads.choosing(self.uploads.account_key(), self.settings().settings) as choice:
            choice.projects |= {self.project_id(folder) for folder in folders}
            for name, is_on in switches.items():
                setattr(choice, name, is_on)

    def project_id(self, folder=None):
        return self.core.projects.attach(locate(str(folder or self.machine.project))).id

    def sync(self):
        self.core.syncer.exchange(self.settings, lambda *_: None)

    def erase(self, memory_id):
        self.core.eraser.erase(Erasure("id", memory_id, 1.0))

    def current(self):
        return self.contents("current")

    def count_pending(self):
        return self.core.store.replica.count_pending(self.uploads.allowance(self.settings().settings))

    def refusals(self):
        return [each.reason for each in self.core.store.replica.rejections(since=0)]


def sync(*replicas):
    for each in replicas:
        each.sync()
