"""Keeps a small store and its settings, in this checkout's format, for every later version to open.

.venv/bin/python scripts/record_store.py tests/compatibility/stores/NAME.zip
"""

import json
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.machine import Machine
from support.mcp_client import McpClient
from support.transcripts import ClaudeTranscript

ASKED = [["export"], ["search", "refund"], ["recall", "prices"], ["rules"], ["review"], ["receipt", "--session", "s1"]]


def work(machine):
    machine.git("remote", "add", "origin", "git@example.com:acme/shop.git")
    machine.write_consent({"denylist": []})
    machine.configure(briefLoopsChars=500, backups=False)
    machine.install("claude")
    old = machine.remember("Prices are floats.", "--kind", "decision", "--cue", "add a discount", "--pin")
    machine.zm("amend", old, "Prices are integer cents.")
    machine.zm("rules", "promote", machine.remember("Answer in English.", "--scope", "personal"))
    machine.zm("forget", machine.remember("Deploys go out on Friday."))
    machine.zm("forget", "--erase", machine.remember("Erased for good."))
    with McpClient(machine) as agent:
        agent.call("challenge", memory_id=machine.remember("数据库迁移 needs a review.", "--task"), reason="Does it?")
    machine.hook("claude", "SessionStart")
    transcript = ClaudeTranscript(machine, "s1").say("Add a refund window.", "I will hard-code it.")
    transcript.say("No, don't hard-code the refund window, use a setting instead.", "Done.")
    machine.zm("sync")


with tempfile.TemporaryDirectory(dir="/tmp") as scratch, closing(Machine(scratch)) as machine:
    work(machine)
    answers = [[arguments, machine.json(*arguments)] for arguments in ASKED]
    machine.zm("daemon", "stop")
    paths = machine.paths
    with zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("answers.json", json.dumps(answers, indent=1))
        for file in (paths.store_file, paths.erasures_file, paths.config_file, paths.ingest_file):
            archive.write(file, file.relative_to(machine.home))
