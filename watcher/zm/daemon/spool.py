"""Events that hook shims could not deliver."""

import os
import threading
from contextlib import suppress

from zm.base import fastjson
from zm.base.settings import Settings
from zm.briefing.events import Event, Moment
from zm.clients.client import Client
from zm.clients.table import CLIENTS
from zm.daemon.context import Context
from zm.daemon.core import Core
from zm_shims.offline import SPOOL_FOLDER

_replaying = threading.Lock()


def replay_spool(context: Context, core: Core, settings: Settings) -> None:
    folder = f"{context.paths.state}/{SPOOL_FOLDER}"
    if not os.path.isdir(folder):
        return
    with _replaying, suppress(FileNotFoundError):
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".json")):
            with open(f"{folder}/{name}", "rb") as file, suppress(LookupError, TypeError, ValueError, AttributeError):
                spooled = fastjson.load(file.read())
                client = CLIENTS[spooled["client"]]
                if event := client.parse_hook(Moment(spooled["event"]), spooled["payload"]):
                    announce_transcript(core, client, event)
                    core.conductor.replay(client.profile, event, settings)
            os.unlink(f"{folder}/{name}")


def announce_transcript(core: Core, client: Client, event: Event) -> None:
    """It may lie where nothing is watching."""
    if event.transcript:
        core.follower.announce(os.path.realpath(event.transcript), client.transcripts)
