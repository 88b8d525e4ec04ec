"""`zm ui`."""

from contextlib import suppress

import click

from zm.cli.connection import call
from zm.cli.output import note, say


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: a free one.")
@click.option("--no-open", is_flag=True, help="Only print the link.")
def ui(port: int, no_open: bool) -> None:
    """See and correct what is remembered, in your browser."""
    from zm.base.listening import listen
    from zm.cli.browser import open_in_browser
    from zm.viewer.app import Viewer

    call("hello")
    viewer = Viewer(listen("127.0.0.1", port), call)
    say(viewer.url)
    note("Whoever has this link, on this machine, can read your memory. Press Ctrl-C to stop.")
    if not no_open:
        open_in_browser(viewer.url)
    with suppress(KeyboardInterrupt):
        viewer.run()
