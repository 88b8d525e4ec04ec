"""`zm connect`, `zm disconnect` and `zm project`."""

import sys

import click

from zm.base.text import counted
from zm.cli.connection import Json, call
from zm.cli.login import describe_logout
from zm.cli.output import json_option, say, show
from zm.cli.progress import call_with_progress


@click.command()
@click.argument("url")
@click.option("--keep-local", multiple=True, metavar="DIR", help="A project of which nothing is uploaded.")
@click.option("--allow-http", is_flag=True, help="Accept a server on another machine without TLS.")
@click.option("--dry-run", is_flag=True, help="Only check the server, and say what would be uploaded.")
@json_option
def connect(url: str, keep_local: tuple[str, ...], allow_http: bool, dry_run: bool, as_json: bool) -> None:
    """Use a team server, for every client on this machine."""
    if sys.stdin.isatty() and not (as_json or dry_run or keep_local):
        preview = call_with_progress(
            "Asking the server", "connect", url=url, keep_local=(), allow_http=allow_http, dry_run=True
        )
        keep_local = _ask_which_to_keep([each for each in preview["upload"]["projects"] if each["sync"]])
    result = call_with_progress(
        "Asking the server", "connect", url=url, keep_local=keep_local, allow_http=allow_http, dry_run=dry_run
    )
    lines = [f"{result['url']} is well." if dry_run else f"Connected to {result['url']}.", *_describe_upload(result)]
    lines += ["ZM_SERVER_URL names another server, and outranks this one."] if result["overridden"] else []
    show(result, as_json, *lines, *[] if dry_run or result["signed_in"] else ["Next, run `zm login`."])


@click.command()
@json_option
def disconnect(as_json: bool) -> None:
    """Sign out, and stop using the team server. The memories on this machine stay."""
    result = call_with_progress("Signing out", "disconnect")
    show(result, as_json, *describe_logout(result), "Disconnected. What was uploaded stays on the server.")


@click.command()
@click.option("--sync/--no-sync", default=None, help="Whether its memories go to the team server.")
@click.option("--default-scope", type=click.Choice(["project", "team"]), help="For a memory saved with no scope.")
@json_option
def project(sync: bool | None, default_scope: str | None, as_json: bool) -> None:
    """Show or change how this project uses the team server."""
    result = call("project", sync=sync, default_scope=default_scope)
    lines = [
        f"{result['name']} ({result['remote'] or result['id']})",
        "Its memories go to the team server, if one is connected."
        if result["sync"]
        else "It is kept off the team server. Whatever was uploaded before stays there until you erase it.",
        "A memory saved with no scope " + ("goes to the team." if result["default_scope"] == "team" else "is private."),
    ]
    if not result["remote"]:
        lines.append("It has no git remote, so another machine knows it only in a folder with the same path.")
    show(result, as_json, *lines)


def _ask_which_to_keep(projects: list[Json]) -> tuple[str, ...]:
    if not projects:
        return ()
    say("These projects have memories:", *(f"  {n}. {_describe_project(each)}" for n, each in enumerate(projects, 1)))

    def chosen(answer: str) -> tuple[str, ...]:
        by_number = {str(number): each["id"] for number, each in enumerate(projects, 1)}
        numbers = {"all": list(by_number), "none": []}.get(answer.strip().lower(), answer.replace(",", " ").split())
        if set(numbers) - by_number.keys():
            raise click.BadParameter(f"Give numbers from 1 to {len(projects)}, all, or none.")
        return tuple(by_number[number] for number in numbers)

    ids: tuple[str, ...] = click.prompt("Keep which off the server? Numbers, or all", default="none", value_proc=chosen)
    return ids


def _describe_upload(result: Json) -> list[str]:
    upload = result["upload"]
    kept = [each["name"] for each in upload["projects"] if not each["sync"]]
    return [
        "Once you are signed in, these and all later memories are uploaded:",
        f"  personal and core: {counted(upload['everywhere'], 'memory', 'memories')}",
        *(f"  {_describe_project(each)}" for each in upload["projects"] if each["sync"]),
        *([f"Kept on this machine: {', '.join(kept)}."] if kept else []),
        "No other user sees a memory until you share it; the server's operator can read them all.",
        "Captured turns are uploaded too, since uploadTurns is on." if upload["turns"] else "Captured turns stay here.",
        "To keep a project off the server, run `zm project --no-sync` in it.",
    ]


def _describe_project(project: Json) -> str:
    return f"{project['remote'] or project['name']}: {counted(project['memories'], 'memory', 'memories')}"
