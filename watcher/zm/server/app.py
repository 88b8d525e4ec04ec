"""Puts the routes together, and runs them."""

import gc
import logging
import socket
import threading
from functools import partial

import uvicorn
from mcp.server.transport_security import RequestBodyLimitMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from zm import NAME, __version__
from zm.base.errors import StoreError
from zm.server.address import Address
from zm.server.backend import Backend
from zm.server.boot_route import answer_boot
from zm.server.gate import Gate, failure_response
from zm.server.mcp_endpoint import make_http_server
from zm.server.oauth_routes import oauth_routes
from zm.server.sync_routes import sync_routes
from zm.server.upkeep import keep_up
from zm.sync.wire import MAX_REQUEST_BYTES

_FINISH_SECONDS = 10


def make_app(backend: Backend, address: Address, requests_per_user: int) -> ASGIApp:
    async def health(_request: Request) -> Response:
        about = {"name": NAME, "version": __version__}
        try:
            # A restore that failed halfway leaves out just the tables that need pgvector.
            await backend.run(lambda sql: sql.rows("SELECT id FROM server, memory_index, turn_index LIMIT 0"))
        except StoreError as error:
            return JSONResponse({"ok": False, **about}, failure_response(error).status_code)
        return JSONResponse({"ok": True, **about, "checkout": None, "search": backend.search_mode})

    async def home(request: Request) -> Response:
        origin = address.origin(request)
        return PlainTextResponse(f"zero-memory\n\nRun `zm connect {origin}`, or give an MCP client {origin}/mcp\n")

    routes = [
        Route("/", home),
        Route("/healthz", health),
        Route("/boot", partial(answer_boot, backend)),
        *oauth_routes(backend, address),
        *sync_routes(backend),
    ]
    app = make_http_server(backend).streamable_http_app(
        json_response=True,
        stateless_http=True,
        max_request_body_size=MAX_REQUEST_BYTES,
        # The gate checks the origin, and a page that rebinds a name to this host has no token.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        custom_starlette_routes=routes,
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_REQUEST_BYTES)
    app.add_middleware(Gate, backend, address, requests_per_user)
    return app


def run(backend: Backend, listener: socket.socket, address: Address, requests_per_user: int) -> None:
    """Serves until a signal stops it."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    gc.freeze()  # What has been loaded stays, and would be gone through at every full collection.
    stopping = threading.Event()
    upkeep = threading.Thread(target=keep_up, args=[backend, stopping], daemon=True)
    upkeep.start()
    config = uvicorn.Config(
        make_app(backend, address, requests_per_user),
        log_config=None,
        access_log=False,  # Its lines would hold sign-in links.
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_FINISH_SECONDS,
        ws="none",
    )
    try:
        uvicorn.Server(config).run([listener])
    finally:
        stopping.set()
        backend.vectors_wanted.set()
        upkeep.join(_FINISH_SECONDS)
