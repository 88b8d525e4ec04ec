"""Routes each kind of request on the socket to the api."""

import logging
from functools import partial

from zm.api.hooks import Hooks
from zm.api.runtime import Runtime
from zm.base.errors import ZmError
from zm.daemon import mcp_connection
from zm.daemon.commands import answer_command
from zm.daemon.server import Handler, Request

log = logging.getLogger(__name__)


def handlers_for(runtime: Runtime) -> dict[str, Handler]:
    hooks = Hooks(runtime)

    def answer_hook(request: Request) -> None:
        client, moment = [*request.fields, "", ""][:2]
        hooks.answer(client, moment, request.body, request.variables(after_fields=2), partial(request.send, "ok"))

    try:
        runtime.core()
    except ZmError as error:  # The daemon stays up, to say so to whoever asks.
        log.error("%s", error)
    return {
        "hook": answer_hook,
        "command": partial(answer_command, runtime),
        "mcp": partial(mcp_connection.serve, runtime),
    }
