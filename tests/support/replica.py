"""A machine that syncs from the test's own process."""

import json

from support.team_server import REMOTE
from zm.api.catalog import perform
from zm.api.context import Context
from zm.api.runtime import Runtime
from zm.api.services import Caller
from zm.projects.places import locate
from zm.store.records import Erasure
from zm.sync.signing_in import given_token


class Replica:
    """The daemon's core with no background work, so that the test decides the order. By default everything syncs."""

    def __init__(self, machine, person, **chosen):
        machine.git("remote", "add", "origin", REMOTE)
        machine.configure(serverUrl=f"{person.url}/mcp", backups=False)
        self.machine, self.person = machine, person
        self.runtime = Runtime(machine.paths)
        self.settings, self.core = self.runtime.settings, self.runtime.core()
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

    def call(self, tool, cwd=None, **arguments):
        caller = Caller("test", str(cwd or self.machine.project), self.settings().settings)
        return perform(Context(caller, self.runtime), tool, arguments)

    def remember(self, content, **arguments):
        return self.call("remember", content=content, **arguments)["memory_id"]

    def amend(self, memory_id, content, **arguments):
        return self.call("amend_memory", memory_id=memory_id, content=content, **arguments)["memory_id"]

    def erase(self, memory_id):
        self.core.eraser.erase(Erasure("id", memory_id, 1.0))

    def memories(self):
        return sorted(self.core.store.memories.touched(), key=lambda memory: (memory.content, memory.created_at))

    def contents(self):
        return [memory.content for memory in self.memories()]

    def current(self):
        return [memory.content for memory in self.memories() if memory.state == "current"]

    def count_pending(self):
        return self.core.store.replica.count_pending(self.uploads.allowance(self.settings().settings))

    def refusals(self):
        return [each.reason for each in self.core.store.replica.rejections(since=0)]


def sync(*replicas):
    for each in replicas:
        each.sync()
