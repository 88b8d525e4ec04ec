"""The viewer's routes, and the checks that every request passes."""

import hmac
import secrets
import socket
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from zm.base.errors import ZmError
from zm.base.text import storable
from zm.viewer.pages import PAGES, Pages

Json = dict[str, Any]

_MAX_FORM_BYTES = 12 << 20  # The longest memory, percent-encoded.
_NEEDS_LINK = "This page needs the link that `zm ui` printed. Each start makes a new one."


class Viewer:
    def __init__(self, listener: socket.socket, call: Callable[..., Json]) -> None:
        """`call` runs one of the daemon's commands."""
        self._listener = listener
        self._call = call
        # In every link and not in a cookie, which the browser would also send to this machine's other ports.
        self._token = secrets.token_urlsafe(24)
        self._pages = Pages(self._token)
        port = listener.getsockname()[1]
        self._hosts = {f"{name}{'' if port == 80 else f':{port}'}" for name in ("127.0.0.1", "localhost")}
        self.url = f"http://127.0.0.1:{port}/?token={self._token}"

    def run(self) -> None:
        app = Starlette(routes=[Route("/{page:path}", self._handle, methods=["GET", "POST"])])
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, server_header=False, ws="none", timeout_graceful_shutdown=1
        )
        uvicorn.Server(config).run([self._listener])

    async def _handle(self, request: Request) -> Response:
        response = self._refusal(request) or await self._answer(request)
        response.headers.update(
            {
                "Content-Security-Policy": self._pages.policy,
                "Cache-Control": "no-store",
                "Referrer-Policy": "same-origin",
                "X-Content-Type-Options": "nosniff",
            }
        )
        return response

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if host not in self._hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The viewer answers only its own pages, on this machine.", 403)
        if not hmac.compare_digest(request.query_params.get("token", "").encode(), self._token.encode()):
            return PlainTextResponse(_NEEDS_LINK, 403)
        return None

    async def _answer(self, request: Request) -> Response:
        page = request.path_params["page"] or "overview"
        query = {name: storable(value) for name, value in request.query_params.items() if name != "token"}
        if page not in PAGES:
            return self._failure("There is no such page.", 404)
        form: dict[str, str] = {}
        try:
            if request.method != "POST":
                facts = await run_in_threadpool(self._facts, page, query)
                return HTMLResponse(self._pages.render(page, query, facts))
            length = request.headers.get("content-length", "")
            if not length.isdecimal() or int(length) > _MAX_FORM_BYTES:
                return self._failure("That is too long. Go back, and shorten it.", 413)
            form = dict(parse_qsl((await request.body()).decode(errors="replace")))
            subject = (await run_in_threadpool(lambda: self._call("press_button", **form)))["id"]
        except ZmError as error:
            if form:
                return HTMLResponse(
                    self._pages.render(page, query, {"problem": str(error), "form": form}, "failure"), 400
                )
            return self._failure(str(error), 400)
        done = {"done": form.get("action", ""), "subject": subject, "focus": form.get("focus", "")}
        return RedirectResponse(
            self._pages.link(page, **query | done | ({"id": subject} if page == "memory" else {})), 303
        )

    def _facts(self, page: str, query: dict[str, str]) -> dict[str, Any]:
        facts = self._call(f"{page}_page", **query)
        if facts.get("page", 1) > facts.get("pages", 1):  # As when the last page's only item has just gone.
            return self._call(f"{page}_page", **query | {"page": str(facts["pages"])})
        return facts

    def _failure(self, problem: str, status: int) -> Response:
        return HTMLResponse(self._pages.render("failure", {}, {"problem": problem}), status)
