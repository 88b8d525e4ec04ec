"""Takes the turns that come with an event."""

import os

from zm.briefing.events import Event
from zm.clients.client import Client
from zm.daemon.core import Core


def mirror_entries(core: Core, client: Client, event: Event) -> bool:
    """Returns whether the plugin can let go of them."""
    try:
        for file in core.mirror.append(client.name, event.entries):
            core.follower.announce(os.path.realpath(file), client.transcripts)
    except OSError as error:
        core.follower.failures["mirror"] = f"Turns cannot be mirrored to {error.filename or 'disk'}: {error.strerror}."
        return False
    core.follower.failures.pop("mirror", None)
    return True
