"""Translates the zm command's messages into operations."""

import os
import time
from pathlib import Path

import orjson
from pydantic import BaseModel, ValidationError

from zm.api.catalog import perform
from zm.api.context import Context
from zm.api.results import Json
from zm.api.runtime import Runtime
from zm.base import heap
from zm.base.errors import ZmError
from zm.base.text import storable
from zm.clients.records import embedded_object
from zm.daemon.server import Request
from zm.daemon.upgrade import is_outdated_by

_REPORT_EVERY_SECONDS = 0.1


class _Message(BaseModel):
    command: str
    folder: str
    given: Json
    cached_model: str | None


def answer_command(runtime: Runtime, request: Request) -> None:
    sent = embedded_object(request.body.decode(errors="replace"))
    if is_outdated_by(str(sent.get("version"))):
        runtime.stop()
        request.send("outdated")
        return
    try:
        message = _Message.model_validate(sent)
    except ValidationError:
        request.send("error", b"The daemon does not know this command. Run `zm daemon restart`.")
        return
    reported_at = 0.0

    def report(step: str, done: int, total: int) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at > _REPORT_EVERY_SECONDS:
            reported_at = time.monotonic()
            request.send("progress", orjson.dumps([step, done, total]))

    context = Context.of_person(runtime, message.folder, request.variables(after_fields=0), report)
    try:
        if model := context.caller.settings.model_dir or message.cached_model:
            runtime.adopt_model(Path(message.folder, os.path.expanduser(model)))
        reply = perform(context, message.command, message.given)
    except ZmError as error:
        request.send("error", storable(str(error)).encode())
    except OSError as error:
        request.send("error", storable(f"{error.filename}: {error.strerror}. Fix that and try again.").encode())
    else:
        request.send("ok", orjson.dumps(reply))
    heap.return_free_memory()
