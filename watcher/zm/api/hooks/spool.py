"""Events that hook shims could not deliver."""

import os
import threading
from contextlib import suppress

from zm.api.core import Core
from zm.base.errors import StoreError
from zm.base.formats import fastjson
from zm.base.paths import Paths
from zm.base.settings import Settings
from zm.clients.table import CLIENTS
from zm.sessions.events import Moment
from zm.store.records import SessionKey
from zm_shims.offline import SPOOL_FOLDER

_replaying = threading.Lock()


def count_spooled(paths: Paths) -> int:
    return sum(1 for _ in paths.state.glob(f"{SPOOL_FOLDER}/*.json"))


def replay_spool(paths: Paths, core: Core, settings: Settings) -> None:
    folder = f"{paths.state}/{SPOOL_FOLDER}"
    if not os.path.isdir(folder):
        return
    # While it cannot be written they stay, and must not keep the caller from its own work.
    with _replaying, suppress(OSError, StoreError):
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".json")):
            with open(f"{folder}/{name}", "rb") as file, suppress(LookupError, TypeError, ValueError, AttributeError):
                spooled = fastjson.load(file.read())
                client = CLIENTS[spooled["client"]]
                if event := client.parse_hook(Moment(spooled["event"]), spooled["payload"]):
                    core.take_entries(client, event.entries)
                    core.hook_responder.replay(client.profile, event, settings)
                    core.announce(SessionKey(client.name, event.session_id), event.transcript)
            os.unlink(f"{folder}/{name}")
