"""The viewer's routes, and the checks that every request passes."""

import hmac
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import parse_qsl

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from zm.base.errors import ZmError
from zm.base.text import storable
from zm.viewer.actions import Actions, Json
from zm.viewer.pages import PAGES, Pages

_MAX_FORM_BYTES = 12 << 20  # The longest memory, percent-encoded.
_MOST_LISTED_ACTIONS = 100
_LIST_OF = {"memory": "memories", "session": "sessions"}
_NEEDS_LINK = "This page needs the link that `zm ui` printed. Each start makes a new one."


class Viewer:
    def __init__(self, listener: socket.socket, call: Callable[..., Json]) -> None:
        """`call` runs one of the daemon's commands."""
        self._listener = listener
        self._call = call
        self._actions = Actions(call)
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
            return self._failure("There is no such page.", query, 404)
        if request.method != "POST":
            return await run_in_threadpool(self._show, page, query)
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _MAX_FORM_BYTES:
            return self._failure("That is too long. Go back, and shorten it.", query, 413)
        form = dict(parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True))
        return await run_in_threadpool(self._act, page, query, form)

    def _show(self, page: str, query: dict[str, str]) -> Response:
        try:
            facts = self._call(f"{page}_page", **query)
            if facts.get("page", 1) > facts.get("pages", 1):  # As when the last page's only item has just gone.
                facts = self._call(f"{page}_page", **query | {"page": str(facts["pages"])})
            return HTMLResponse(self._pages.render(page, query, facts | self._frame(page, query)))
        except ZmError as error:
            return self._failure(str(error), query, 400)

    def _frame(self, page: str, query: dict[str, str]) -> Json:
        done = self._actions.numbered(query.get("done", ""))
        earlier = self._actions.open_to_undo(page)[:_MOST_LISTED_ACTIONS] if page == "review" else []
        named = [action.result.get(key) for action in [*earlier, done] if action for key in ("id", "retired")]
        return self._call("page_frame", named=list(filter(None, named))) | {"done": done, "earlier": earlier}

    def _act(self, page: str, query: dict[str, str], form: dict[str, str]) -> Response:
        try:
            action = self._actions.take(page, form)
        except ZmError as error:
            facts: Json = {"problem": str(error), "form": form}
            with suppress(ZmError):  # What was typed must be shown even if the daemon is out of reach.
                facts |= self._frame("", {})
                facts["present"] = self._call("present_version", id=form.get("id", "")) if "content" in form else None
            return HTMLResponse(self._pages.render(page, query, facts, "failure"), 400)
        if "erased" in action.result and page in _LIST_OF:
            page, query = _LIST_OF[page], {"project": query.get("project", "")}
        elif page == "memory":
            query["id"] = action.result["id"]
        outcome = {"done": str(action.number), "focus": form.get("focus", "")}
        return RedirectResponse(self._pages.link(page, **query | outcome), 303)

    def _failure(self, problem: str, query: dict[str, str], status: int) -> Response:
        return HTMLResponse(self._pages.render("failure", query, {"problem": problem}), status)
