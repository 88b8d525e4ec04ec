"""Tells which client ran a hook. Some also run another's hooks, with payloads of their own."""

from collections.abc import Mapping

from zm.base.formats import fastjson
from zm.base.paths import Paths
from zm.clients.client import FOLDER_VARIABLE, Client
from zm.clients.table import CLIENTS
from zm.install.record import is_installed
from zm.sessions.events import Event, Moment

_MOST_LENDERS = 500


class Callers:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._lenders: dict[tuple[str, Moment], str] = {}

    def identify(
        self, addressed: Client, moment: Moment, body: bytes, variables: Mapping[str, str]
    ) -> tuple[Client, Event | None]:
        """There is no event if the payload cannot be read, or another hook reports the same."""
        try:
            payload = fastjson.load(body)
        except ValueError:
            payload = None
        if not isinstance(payload, dict):
            return addressed, None
        caller = next((each for each in CLIENTS.values() if each.has_sent(payload, addressed)), addressed)
        payload.setdefault(caller.payload.folder, variables.get(FOLDER_VARIABLE))
        event = caller.parse_hook(moment, payload)
        if caller is addressed or event is None:
            return caller, event
        has_own_hooks = is_installed(self._paths.installs_file, caller.name, event.folder)
        return caller, None if has_own_hooks or not self._is_first_lender(addressed, event) else event

    def _is_first_lender(self, addressed: Client, event: Event) -> bool:
        """Where a client runs the hooks of two others, one of them answers for the session."""
        lender = self._lenders.setdefault((event.session_id, event.moment), addressed.name)
        for old in list(self._lenders)[:-_MOST_LENDERS]:
            self._lenders.pop(old, None)
        return lender == addressed.name
