"""Asks the guard about a hook's event. This needs no store, so the guard holds while the store is damaged.

A shim that gets no answer from the daemon runs this module as a program: CLIENT is its argument, the payload its input,
and the refusal, if any, its output.
"""

import os
import sys

from zm import guard
from zm.base.formats import fastjson
from zm.base.paths import find_paths
from zm.base.settings import Settings, load_settings
from zm.clients.client import FOLDER_VARIABLE
from zm.clients.table import CLIENTS
from zm.consent.markers import ignore_markers
from zm.projects.places import locate
from zm.sessions.events import Event, Moment, Profile, ToolKind


def refusal_of(client: Profile, event: Event, settings: Settings) -> str:
    """Returns why the guard refuses the call, or nothing. It judges subagents too, and needs no session."""
    tool = event.tool
    if not (tool and event.moment == Moment.BEFORE_TOOL and client.can.blocks_tools):
        return ""
    edited = tool.paths if tool.kind == ToolKind.EDIT else ()
    reason = guard.refusal(settings, event.folder, command=tool.command, runs_in=tool.runs_in, edited_paths=edited)
    return reason if reason and not ignore_markers(locate(event.folder)) else ""


def main() -> None:
    client, payload = CLIENTS[sys.argv[1]], fastjson.load(sys.stdin.buffer.read())
    payload.setdefault(client.payload.folder, os.environ.get(FOLDER_VARIABLE))
    if event := client.parse_hook(Moment.BEFORE_TOOL, payload):
        settings = load_settings(find_paths().config_file, os.environ).settings
        sys.stdout.write(refusal_of(client.profile, event, settings))


if __name__ == "__main__":
    main()
