"""The routes through which daemons keep their replicas."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from zm.base.errors import InvalidInput, problems_in
from zm.server.backend import Backend
from zm.server.directory import Defaults
from zm.server.pulling import history, pull
from zm.server.pushing import Pushing
from zm.server.upkeep import embed_some
from zm.server.visitors import visitor_of
from zm.store.team.databases.sql import Sql
from zm.store.team.databases.wiping import is_wipe_owed
from zm.store.team.identity.accounts import Accounts
from zm.store.team.store import MemberStore
from zm.store.team.turns import Uploaded
from zm.sync import wire

Body = TypeVar("Body", bound=BaseModel)

_WAIT_FOR_WIPE_SECONDS = 2


def sync_routes(backend: Backend) -> list[Route]:
    def route(path: str, model: type[Body], work: Callable[[Sql, MemberStore, Body], BaseModel]) -> Route:
        async def handle(request: Request) -> Response:
            body, member = await request.body(), visitor_of(request).member
            answer = await backend.run(lambda sql: work(sql, MemberStore(sql, member), _parsed(model, body)))
            return Response(answer.model_dump_json(exclude_defaults=True), media_type="application/json")

        return Route(path, handle, methods=["POST"])

    return [
        route("/sync/identity", wire.Nothing, lambda sql, store, _: _identity(sql, store)),
        route("/sync/pull", wire.Pull, lambda sql, store, body: pull(store, _identity(sql, store), body)),
        route("/sync/history", wire.AskHistory, lambda _sql, store, body: history(store, body)),
        route("/sync/push", wire.Push, partial(_push, backend)),
        route("/sync/turns", wire.Turns, partial(_turns, backend)),
    ]


def _push(backend: Backend, sql: Sql, store: MemberStore, body: wire.Push) -> wire.Pushed:
    pushing = Pushing(store, backend.services(store, Defaults()), body.spared)
    outcomes = pushing.apply(body.changes)
    _follow_up(backend, sql, has_erased=pushing.has_erased)
    return wire.Pushed(outcomes=outcomes)


def _turns(backend: Backend, sql: Sql, store: MemberStore, body: wire.Turns) -> wire.Nothing:
    for turn in body.added:
        store.projects.introduce(turn.project.project())
    store.conversations.add([Uploaded(each.turn(), each.branch, each.is_scripted) for each in body.added])
    _follow_up(backend, sql, has_erased=bool(store.conversations.erase(body.erased, set(body.for_good))))
    return wire.Nothing()


def _follow_up(backend: Backend, sql: Sql, *, has_erased: bool) -> None:
    embed_some(backend, sql)  # So that a few new memories are found by meaning at once.
    backend.vectors_wanted.set()
    # The background work wipes. On a small database, it has done so by the time the eraser has its answer.
    deadline = time.monotonic() + _WAIT_FOR_WIPE_SECONDS
    while has_erased and is_wipe_owed(sql) and time.monotonic() < deadline:
        time.sleep(0.02)


def _identity(sql: Sql, store: MemberStore) -> wire.Identity:
    server_id, member = Accounts(sql).server_id(), store.member
    return wire.Identity(server_id=server_id, user=member.name, teams=member.teams, is_wiping=is_wipe_owed(sql))


def _parsed(model: type[Body], body: bytes) -> Body:
    try:
        return model.model_validate_json(body or b"{}")
    except ValidationError as error:
        raise InvalidInput(problems_in(error)) from None
