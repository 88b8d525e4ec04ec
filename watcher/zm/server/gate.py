"""What every request passes first: who sent it, and whether they have sent too many."""

from contextlib import nullcontext
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from zm.base.errors import ZmError
from zm.server import limits
from zm.server.address import Address
from zm.server.backend import Backend
from zm.server.plain_calls import PlainCall, may_be_plain_call, plain_call_in
from zm.server.tools import context_for, failure_of, only_reads, result_of, without_cause
from zm.server.visitors import Visitor
from zm.store.team.databases.sql import Sql
from zm.store.team.identity.grants import SCOPES, Grants

_STATUSES = {"validation_failed": 400, "forbidden": 403, "not_found": 404, "conflict": 409, "rate_limited": 429}


def failure_response(error: ZmError, *, flat: bool = False) -> Response:
    """With `flat`, the body has the shape that OAuth prescribes."""
    message, status = str(without_cause(error)), _STATUSES.get(error.code, 503)
    wait = error.seconds if isinstance(error, limits.RateLimited) else 5 if status == 503 else None
    body = (
        {"error": error.code, "error_description": message}
        if flat
        else {"error": {"code": error.code, "message": message}}
    )
    return JSONResponse(body, status, {"Retry-After": str(wait)} if wait else None)


@dataclass
class Gate:
    """A route needs a token unless it is named here as open."""

    app: ASGIApp
    backend: Backend
    address: Address
    requests_per_user: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request, path, has_begun = HTTPConnection(scope), scope["path"], False

        async def send_privately(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun = True
                headers = MutableHeaders(scope=message)
                headers.setdefault("Cache-Control", "no-store")
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        try:
            answer, call = None, None
            if may_be_plain_call(request):
                body = await Request(scope, receive).body()
                call, receive = plain_call_in(body), _replaying(body, receive)
            if call:
                answer = await self._answer(request, call)
            elif path.startswith("/oauth/"):
                await self.backend.run(lambda sql: _count_anonymous(sql, request))
            elif path not in ("/", "/healthz", "/favicon.ico") and not path.startswith("/.well-known/"):
                answer = await self.backend.run(lambda sql: self._admit(sql, request))
            await (answer or self.app)(scope, receive, send_privately)
        except ClientDisconnect:
            pass
        except ZmError as error:
            if has_begun:
                raise
            await failure_response(error, flat=path.startswith("/oauth/"))(scope, receive, send_privately)

    async def _answer(self, request: HTTPConnection, call: PlainCall) -> Response:
        def admit_and_call(sql: Sql) -> Response:
            return self._admit(sql, request) or call.answered_with(
                result_of(context_for(self.backend, sql, request), call.name, call.arguments)
            )

        try:
            async with self.backend.readers if only_reads(call.name) else nullcontext():
                return await self.backend.run(admit_and_call)
        except Exception as error:
            if "zm.visitor" not in request.scope:
                raise
            return call.answered_with(failure_of(error))

    def _admit(self, sql: Sql, request: HTTPConnection) -> Response | None:
        origin = request.headers.get("origin")
        if origin and origin.startswith(("http", "null")) and not self.address.is_own(origin):
            return JSONResponse({"error": {"code": "forbidden", "message": "Web pages cannot call this server."}}, 403)
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        secret, grants = secret.strip() if scheme.lower() == "bearer" else "", Grants(sql)
        bearer = grants.bearer_of(secret) if secret else None
        if bearer is None:
            _count_anonymous(sql, request)
            return self._challenge(request, had_token=bool(secret), was_removed=grants.is_of_removed_user(secret))
        grant, member = bearer
        limits.count(sql, f"user {member.name}", self.requests_per_user)
        request.scope["zm.visitor"] = Visitor(member, grant)
        return None

    def _challenge(self, request: HTTPConnection, *, had_token: bool, was_removed: bool) -> Response:
        metadata = f'resource_metadata="{self.address.origin(request)}/.well-known/oauth-protected-resource/mcp"'
        metadata += f', scope="{" ".join(SCOPES)}"'
        challenge = f'Bearer error="invalid_token", {metadata}' if had_token else f"Bearer {metadata}"
        body = {"error": "invalid_token", "error_description": "Sign in first.", "account_removed": was_removed}
        return JSONResponse(body, 401, {"WWW-Authenticate": challenge})


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _count_anonymous(sql: Sql, request: HTTPConnection) -> None:
    limits.count(sql, f"address {request.client.host if request.client else ''}", limits.ANONYMOUS_REQUESTS_PER_ADDRESS)
