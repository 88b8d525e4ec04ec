"""A memory file that only another checkout has is not offered in this one."""

import time
from contextlib import closing

from support.in_process import InProcess
from zm.api.catalog import perform
from zm.api.context import Context
from zm.install.storage_mode import switch_mode
from zm.projects.places import locate
from zm.store.records import Usage


def test_it_is_neither_related_to_a_recall_nor_proposed_as_a_rule(machine):
    switch_mode(locate(str(machine.project)), "local")
    machine.git("add", "-A")
    machine.git("commit", "-q", "--allow-empty", "-m", "Keep memories in files")
    machine.git("worktree", "add", "-q", "-b", "other", other := machine.root / "other")
    with closing(InProcess(machine)) as local:
        shared = local.remember("Prices are integer cents.", scope="team", kind="convention")
        local.call(
            "link", src=local.remember("The wombat service bills.", scope="project"), dst=shared, type="relates_to"
        )
        local.store.journal.save_usage([Usage("claude", name, shared, True, True, time.time()) for name in "abc"])

        for folder, expected in ((machine.project, 1), (other, 0)):
            context = Context.of_person(local.runtime, str(folder), {})
            assert len(perform(context, "recall", {"query": "wombat"})["related"]) == expected
            assert len(perform(context, "list_rules", {})["proposed"]) == expected
