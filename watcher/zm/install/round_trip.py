"""Proves that an installed hook command reaches the daemon and comes back with a briefing."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence

from zm.base import jsonc
from zm.base.errors import ZmError
from zm.briefing.events import Moment
from zm.clients.client import ConfigEntry, HookGroups
from zm.clients.hook_json import EVENT_NAMES
from zm.install.commands import is_our_hook
from zm.memory.fence import SESSION_MARK

# With this variable set, the daemon answers a hook but records nothing.
REHEARSAL_VARIABLE = "ZM_REHEARSAL"


def prove_round_trip(entries: Sequence[ConfigEntry]) -> None:
    event = EVENT_NAMES[Moment.SESSION_START]
    for file in (entry.file for entry in entries if isinstance(entry, HookGroups)):
        groups = [group for group in jsonc.read_object(file)["hooks"][event] if isinstance(group, dict)]
        command = next(each["command"] for group in groups for each in group.get("hooks", ()) if is_our_hook(each))
        with tempfile.TemporaryDirectory() as folder:
            answered = subprocess.run(
                ["/bin/sh", "-c", command],
                input=json.dumps({"session_id": "rehearsal", "cwd": folder, "hook_event_name": event}).encode(),
                capture_output=True,
                env={"HOME": os.environ.get("HOME", ""), REHEARSAL_VARIABLE: "1"},
            )
        if SESSION_MARK.encode() not in answered.stdout:
            said = (answered.stderr or answered.stdout).decode(errors="replace").strip() or "nothing"
            raise ZmError(f"The hook in {file} got no briefing. It said: {said}\nRun `zm status` for the cause.")
