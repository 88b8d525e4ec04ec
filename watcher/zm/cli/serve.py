"""`zm serve`."""

import os
from contextlib import suppress

import click

from zm.base.errors import ZmError
from zm.base.paths import find_paths
from zm.cli.output import note, say
from zm.cli.server_database import database_option, opened
from zm.install.model import obtain_model

_WORKERS = 8  # Each has a connection. The background work has another, and one is spare.


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8787, show_default=True, help="0 takes a free one.")
@database_option
@click.option(
    "--public-url", envvar="ZM_PUBLIC_URL", show_envvar=True, metavar="URL", help="Where clients reach it, by a proxy."
)
@click.option(
    "--rate-limit",
    type=click.IntRange(1),
    default=3000,
    show_default=True,
    metavar="N",
    help="Requests a minute per user.",
)
@click.option("--no-model", is_flag=True, help="Search by keyword only, and download nothing.")
def serve(
    host: str, port: int, database_url: str | None, public_url: str | None, rate_limit: int, no_model: bool
) -> None:
    """Run a team server, in the foreground."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads would spin on the cores that other requests need.
    with opened(database_url, _WORKERS + 2) as database:
        from zm.base.listening import listen
        from zm.search.encoder import Encoder
        from zm.server import app
        from zm.server.address import Address, checked_public_url
        from zm.server.backend import Backend
        from zm.sync.urls import is_loopback

        public, listener, encoder = public_url and checked_public_url(public_url), listen(host, port), Encoder()
        address = Address(public, listener.getsockname()[1])
        if not no_model:
            try:
                encoder.use(obtain_model(find_paths(), note))
            except ZmError as error:
                note(str(error))
            encoder.wait(120)
        if encoder.absence and not no_model:
            note(f"Search is by keyword only: {encoder.absence}.")
        own = f"http://{f'[{host}]' if ':' in host else host}:{address.port}"
        if not public and not is_loopback(own):
            note("Without --public-url and a TLS proxy, tokens travel in the clear, and sign-in is local only.")
        say(f"Serving {own}/mcp" + (f" as {public}/mcp" if public else ""))
        with suppress(KeyboardInterrupt):
            app.run(Backend(database, encoder, _WORKERS), listener, address, rate_limit)
