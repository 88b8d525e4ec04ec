"""`zm connect`, `zm disconnect` and `zm project`."""

import click

from zm.cli.connection import call
from zm.cli.login import describe_logout
from zm.cli.moving import adopt
from zm.cli.output import json_option, show
from zm.cli.progress import call_with_progress
from zm.cli.uploads import OBSTACLES, describe_upload

_NEXT_STEP = (
    "Next, run `zm login` in a project. That project then syncs, beside any that you chose for this server before. "
    "--personal and --all-projects choose more."
)


@click.command()
@click.argument("url")
@click.option("--keep-local", multiple=True, metavar="DIR", help="A project of which nothing is uploaded.")
@click.option("--allow-http", is_flag=True, help="Accept a server on another machine without TLS.")
@click.option("--dry-run", is_flag=True, help="Only check the server, and say what would be uploaded.")
@json_option
def connect(url: str, keep_local: tuple[str, ...], allow_http: bool, dry_run: bool, as_json: bool) -> None:
    """Use a team server, for every client on this machine."""
    result = call_with_progress(
        "Asking the server", "connect", url=url, keep_local=keep_local, allow_http=allow_http, dry_run=dry_run
    )
    lines = [f"{result['url']} is well." if dry_run else f"Connected to {result['url']}."]
    lines += describe_upload(result["upload"])
    lines += ["ZM_SERVER_URL names another server, for the commands that have it."] if result["overridden"] else []
    show(result, as_json, *lines, *[] if result["signed_in"] else [_NEXT_STEP])


@click.command()
@json_option
def disconnect(as_json: bool) -> None:
    """Sign out, and drop the server and what you chose to sync with it. The memories on this machine stay."""
    result = call_with_progress("Signing out", "disconnect")
    show(
        result,
        as_json,
        *describe_logout(result),
        "Disconnected. What was uploaded stays on the server.",
        *result["unsent"],
    )


@click.group(invoke_without_command=True, commands=[adopt])
@click.option("--sync/--no-sync", default=None, help="Whether its memories go to the team server.")
@click.option("--default-scope", type=click.Choice(["project", "team"]), help="For a memory saved with no scope.")
@json_option
@click.pass_context
def project(context: click.Context, sync: bool | None, default_scope: str | None, as_json: bool) -> None:
    """Show or change how this project uses the team server, or join another folder's records to it."""
    if context.invoked_subcommand:
        return
    result = call("configure_project", sync=sync, default_scope=default_scope)
    lines = [
        f"{result['name']} ({result['remote'] or result['id']})",
        "Its memories go to the team server."
        if result["sync"]
        else f"It does not sync: {OBSTACLES[result['sync_obstacle']]}.",
        "A memory saved with no scope " + ("goes to the team." if result["default_scope"] == "team" else "is private."),
    ]
    if sync is False:
        lines.append("Whatever was uploaded before stays on the server until you erase it.")
    if not result["remote"]:
        lines.append("It has no git remote, so another machine knows it only in a folder with the same path.")
    show(result, as_json, *lines)
