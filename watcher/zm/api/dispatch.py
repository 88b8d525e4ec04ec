"""Runs an operation. Whatever every caller must have done before and after one is done here, and only here."""

import contextvars
from contextlib import nullcontext, suppress
from dataclasses import replace

import orjson
from pydantic import BaseModel, ValidationError

from zm import __version__
from zm.api.context import Context
from zm.api.operation import OPERATIONS, Needs, Operation
from zm.api.repairing import repaired
from zm.api.requests import memory_ids_in
from zm.api.results import Json
from zm.base import clock
from zm.base.errors import InvalidInput, NotFound, ZmError, problems_in
from zm.base.text import clip, storable
from zm.base.times import use_zone
from zm.sessions.receipt import TOOL_RESULT, estimate_tokens
from zm.store.records import Delivery
from zm.store.replication import SAVING_IN


def perform(context: Context, name: str, given: object) -> Json:
    """Raises ZmError. The operations must have been loaded, which importing `zm.api.catalog` does."""
    operation = _find(name, is_person=context.caller.is_person)
    request = _validated(operation, given, is_person=context.caller.is_person)
    hint, thread = (getattr(request, field, None) for field in ("project_hint", "thread"))
    context = replace(context, project_hint=hint and storable(hint), thread=thread and storable(thread))
    if context.runtime is None:
        return _run(context, operation, request)
    # The clock and the view of one checkout's memory files must not outlast this request.
    return contextvars.copy_context().run(_run_on_machine, context, operation, request)


def _find(name: str, *, is_person: bool) -> Operation:
    operation = OPERATIONS.get(name)
    if operation and (operation.effect or is_person):
        return operation
    if is_person:
        raise NotFound(f"This zm is older than the running daemon, which is version {__version__}. Upgrade it.")
    tools = ", ".join(name for name, each in OPERATIONS.items() if each.effect)
    raise NotFound(f"There is no tool {clip(name, 60)!r}. The tools are: {tools}.")


def _validated(operation: Operation, given: object, *, is_person: bool) -> BaseModel:
    if isinstance(given, dict):
        given = given if is_person else repaired(given, operation.input_schema)
        given = {key: value for key, value in given.items() if value is not None}
    try:
        return operation.request.model_validate(given, context={"is_person": is_person})
    except ValidationError as error:
        raise InvalidInput(problems_in(error, most=5)) from None


def _run_on_machine(context: Context, operation: Operation, request: BaseModel) -> Json:
    clock.use(context.machine.clock)
    use_zone(context.caller.variables.get("TZ"))
    context.machine.await_hooks()
    if Needs.TURNS in operation.needs:
        context.core.catch_up()
    if Needs.MODEL in operation.needs:
        context.core.encoder.wait()
    if operation.edits_memories:
        SAVING_IN.set(context.caller.folder)
    with context.core.repository.writing() if operation.edits_memories else nullcontext():
        reply = _run(context, operation, request)
    with suppress(ZmError):  # Some operations work while the store does not open.
        context.core.briefing_files.refresh()
        context.core.awaited_commands.refresh()
        if operation.in_project and not context.caller.is_person and (session := context.attachment.session):
            tokens = estimate_tokens(orjson.dumps(reply).decode())
            context.core.store.sessions.record(session, Delivery(TOOL_RESULT, clock.now(), tokens))
    return reply


def _run(context: Context, operation: Operation, request: BaseModel) -> Json:
    if operation.in_project:
        own_project_id = context.attachment.project_id
        # An id must not reach a memory of another project that an ignore marker has closed.
        for memory_id in memory_ids_in(request) if context.runtime else ():
            memory = context.core.store.memories.get(storable(memory_id).strip().lower())
            if memory and memory.project_id != own_project_id:
                context.refuse_if_ignored(memory.project_id)
    return operation.handler(context, request)
