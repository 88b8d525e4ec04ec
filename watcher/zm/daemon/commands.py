"""Answers the zm command."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import orjson

from zm.api import pages as viewing
from zm.api.calls import Call
from zm.api.context import Context
from zm.api.operations import capturing as capture_commands
from zm.api.operations import connecting as server_commands
from zm.api.operations import erasing as store_commands
from zm.api.operations import finding as memory_commands
from zm.api.operations import importing as exchange_commands
from zm.api.operations import reviewing as review_commands
from zm.api.operations.config import config
from zm.api.operations.status import status
from zm.api.results import Json
from zm.base import heap
from zm.base.errors import ZmError
from zm.base.text import storable
from zm.clients.records import embedded_object
from zm.daemon.server import Request
from zm.daemon.upgrade import is_outdated_by
from zm.search import model_files

_REPORT_EVERY_SECONDS = 0.1

COMMANDS: dict[str, Callable[[Call], Json]] = {
    "hello": lambda _: {"pid": os.getpid()},
    "status": status,
    "capture": capture_commands.capture,
    "backfill": capture_commands.backfill,
    "sync": capture_commands.sync,
    "tool": memory_commands.tool,
    "erase": store_commands.erase,
    "scrub": store_commands.scrub,
    "back-up": store_commands.back_up,
    "recall": memory_commands.recall,
    "search": memory_commands.search,
    "brief": memory_commands.brief,
    "receipt": memory_commands.receipt,
    "review": review_commands.list_waiting,
    "review-decide": review_commands.decide,
    "rules": review_commands.list_rules,
    "rule-change": review_commands.change_rule,
    "import": exchange_commands.import_files,
    "export": exchange_commands.export,
    "config": config,
    "view": viewing.view,
    "view-act": viewing.act,
    "connect": server_commands.connect,
    "disconnect": server_commands.disconnect,
    "begin-login": server_commands.begin_login,
    "login": server_commands.login,
    "logout": server_commands.logout,
    "project": server_commands.project,
}


def _is_known(message: Json) -> bool:
    match message:
        case {"command": str(command), "folder": str(), "given": dict(), "cached_model": str() | None}:
            return command in COMMANDS
    return False


class CommandHandler:
    def __init__(self, context: Context) -> None:
        self._context = context

    def handle(self, request: Request) -> None:
        message = embedded_object(request.body.decode(errors="replace"))
        if is_outdated_by(str(message.get("version"))):
            self._context.stop()
            request.send("outdated")
            return
        if not _is_known(message):
            request.send("error", b"The daemon does not know this command. Run `zm daemon restart`.")
            return
        reported_at = 0.0

        def report(step: str, done: int, total: int) -> None:
            nonlocal reported_at
            if time.monotonic() - reported_at > _REPORT_EVERY_SECONDS:
                reported_at = time.monotonic()
                request.send("progress", orjson.dumps([step, done, total]))

        variables = request.variables(after_fields=0)
        call = Call(
            self._context, message["folder"], message["given"], variables, self._context.settings(variables), report
        )
        self._context.await_hooks()
        try:
            self._adopt_model(call, message["cached_model"])
            result = COMMANDS[message["command"]](call)
            with suppress(ZmError):
                call.core.briefing_files.refresh()
        except ZmError as error:
            request.send("error", storable(str(error)).encode())
        except OSError as error:
            request.send("error", storable(f"{error.filename}: {error.strerror}. Fix that and try again.").encode())
        else:
            request.send("ok", orjson.dumps(result))
        heap.return_free_memory()

    def _adopt_model(self, call: Call, cached: str | None) -> None:
        chosen = call.loaded.settings.model_dir or cached
        if chosen:
            folder = Path(call.folder, os.path.expanduser(chosen))
            with suppress(ZmError, OSError):  # The command itself reports a store that does not open.
                call.core.encoder.use(folder)
                model_files.keep_record(self._context.paths.model_record, folder)
