"""`zm login` and `zm logout`."""

import os
import sys

import click

from zm.base.text import counted
from zm.cli.confirmation import require_yes
from zm.cli.connection import Json
from zm.cli.output import describe_roles, json_option, note, show
from zm.cli.progress import call_with_progress
from zm.cli.uploads import HOW_TO_CHOOSE, describe_upload

# The daemon's own environment is clean, and a keyring is found through these.
_KEYRING_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP", "PYTHON_KEYRING_BACKEND")


def keyring_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in _KEYRING_VARIABLES if os.environ.get(name)}


@click.command()
@click.option(
    "--token",
    metavar="TOKEN",
    help="From the server's operator, instead of the browser. - reads it from standard input.",
)
@click.option("--no-open", is_flag=True, help="Only print the sign-in link.")
@click.option(
    "--all-projects/--no-all-projects",
    default=None,
    help="Also sync every other project that is not refused, later ones too.",
)
@click.option("--personal/--no-personal", default=None, help="Also sync personal and core memories.")
@click.option("-y", "--yes", is_flag=True, help="Remove a former server's teammates' memories without asking.")
@json_option
def login(
    token: str | None, no_open: bool, all_projects: bool | None, personal: bool | None, yes: bool, as_json: bool
) -> None:
    """Sign in to the team server, and sync this project with it.

    Once you are signed in, the options that choose what syncs need no new token.
    """

    def ask(**proof: object) -> Json:
        given = {"token": None, "all_projects": all_projects, "personal": personal, "yes": yes} | proof
        return call_with_progress("Signing in", "login", environment=keyring_variables(), **given)

    if token is not None:
        result = ask(token=sys.stdin.readline(4096) if token == "-" else token)
    elif (all_projects, personal, yes) == (None, None, False) or (result := ask()).get("needs_sign_in"):
        result = ask(**_ask_browser(opens=not no_open))
    if lost := result.get("would_remove"):
        memories = counted(lost, "memory", "memories")
        require_yes(yes, f"Switch to this server, and remove {memories} by teammates on the former one from here?")
        result = ask(yes=True)
    show(result, as_json, *_describe_sign_in(result), *describe_upload(result["upload"]), *_notes(result))


def _describe_sign_in(result: Json) -> list[str]:
    if result["stored_in"] is None:
        return [f"You are not signed in to {result['url']}."]
    teams = describe_roles(result["teams"])
    return [
        f"Signed in to {result['url']} as {result['user']}" + (f", {teams}." if teams else ", in no team."),
        "The token is in your keyring."
        if result["stored_in"] == "keyring"
        else f"There is no keyring, so the token is in {result['stored_in']}, which only you can read.",
    ]


def _notes(result: Json) -> list[str]:
    lines = [result["note"]] if result.get("note") else []
    if result["stored_in"]:
        lines += [HOW_TO_CHOOSE, "Syncing runs in the background. `zm sync` waits for it."]
    return lines


@click.command()
@json_option
def logout(as_json: bool) -> None:
    """Revoke this machine's token, and delete it. The memories on this machine stay."""
    result = call_with_progress("Signing out", "logout")
    show(
        result, as_json, *describe_logout(result) or [f"You were not signed in to {result['url']}."], *result["unsent"]
    )
    if result["was_signed_in"] and not result["revoked"]:
        raise SystemExit(1)


def describe_logout(result: Json) -> list[str]:
    if result["was_signed_in"] and not result["revoked"]:
        return ["The token is deleted here, but could not be revoked. The operator can: `zm admin remove-token`."]
    return [f"Signed out of {result['url']}, and the token is revoked."] if result["revoked"] else []


def _ask_browser(*, opens: bool) -> Json:
    from zm.cli.browser import Callback, open_in_browser

    with Callback() as callback:
        attempt = call_with_progress("Asking the server", "begin_login", redirect_uri=callback.uri)
        note(f"Sign in with a browser on this machine:\n{attempt['browser_url']}\nWithout one, use `zm login --token`.")
        if opens:
            open_in_browser(attempt["browser_url"])
        return {"attempt": attempt, "code": callback.code(attempt["state"])}
