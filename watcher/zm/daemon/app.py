"""Routes each kind of request to its handler."""

import logging
from collections.abc import Callable

from zm.api.context import Context
from zm.api.hooks import HookHandler
from zm.base.errors import ZmError
from zm.base.paths import Paths
from zm.daemon.commands import CommandHandler
from zm.daemon.server import Handler, Request

log = logging.getLogger(__name__)


class App:
    def __init__(self, paths: Paths, stop: Callable[[], None]) -> None:
        self._context = Context(paths, stop)
        self.handlers: dict[str, Handler] = {
            "hook": HookHandler(self._context).handle,
            "command": CommandHandler(self._context).handle,
            "mcp": self._serve_mcp,
        }
        try:
            self._context.core()
        except ZmError as error:  # The daemon stays up, to say so to whoever asks.
            log.error("%s", error)

    def close(self) -> None:
        self._context.close()

    def _serve_mcp(self, request: Request) -> None:
        from zm.daemon.mcp_connection import serve_mcp

        serve_mcp(self._context, request)
