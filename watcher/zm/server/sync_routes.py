"""The routes through which daemons keep their replicas."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from zm.base.errors import InvalidInput, problems_in
from zm.remote import wire
from zm.server.backend import Backend
from zm.server.directory import Defaults
from zm.server.gate import visitor_of
from zm.server.pulling import pull
from zm.server.pushing import Pushing
from zm.server.upkeep import embed_some
from zm.store.team.accounts import Accounts
from zm.store.team.sql import Sql
from zm.store.team.store import MemberStore

Body = TypeVar("Body", bound=BaseModel)


@dataclass
class SyncRoutes:
    _backend: Backend

    def routes(self) -> list[Route]:
        return [
            self._route("/sync/identity", wire.Nothing, lambda sql, store, _: _identity(sql, store)),
            self._route(
                "/sync/pull", wire.Pull, lambda sql, store, body: pull(store, _identity(sql, store), body.cursor)
            ),
            self._route("/sync/push", wire.Push, self._push),
            self._route("/sync/turns", wire.Turns, self._turns),
        ]

    def _route(self, path: str, model: type[Body], work: Callable[[Sql, MemberStore, Body], BaseModel]) -> Route:
        async def handle(request: Request) -> Response:
            body, member = await request.body(), visitor_of(request).member
            answer = await self._backend.run(lambda sql: work(sql, MemberStore(sql, member), _parsed(model, body)))
            return Response(answer.model_dump_json(exclude_defaults=True), media_type="application/json")

        return Route(path, handle, methods=["POST"])

    def _push(self, sql: Sql, store: MemberStore, body: wire.Push) -> wire.Pushed:
        pushing = Pushing(store, self._backend.services(store, Defaults()))
        outcomes = pushing.apply(body.changes)
        self._follow_up(sql, has_erased=pushing.has_erased)
        return wire.Pushed(outcomes=outcomes)

    def _turns(self, sql: Sql, store: MemberStore, body: wire.Turns) -> wire.Nothing:
        for turn in body.added:
            store.projects.introduce(turn.project.project())
        store.conversations.add([turn.turn() for turn in body.added])
        self._follow_up(sql, has_erased=bool(store.conversations.erase(body.erased)))
        return wire.Nothing()

    def _follow_up(self, sql: Sql, *, has_erased: bool) -> None:
        embed_some(self._backend, sql)  # So that a few new memories are found by meaning at once.
        if has_erased:
            self._backend.wipe_wanted.set()
        self._backend.vectors_wanted.set()


def _identity(sql: Sql, store: MemberStore) -> wire.Identity:
    return wire.Identity(server_id=Accounts(sql).server_id(), user=store.member.name, teams=store.member.teams)


def _parsed(model: type[Body], body: bytes) -> Body:
    try:
        return model.model_validate_json(body or b"{}")
    except ValidationError as error:
        raise InvalidInput(problems_in(error)) from None
