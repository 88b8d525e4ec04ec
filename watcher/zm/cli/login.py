"""`zm login` and `zm logout`."""

import os
import sys

import click

from zm.cli.connection import Json
from zm.cli.output import describe_roles, json_option, note, show
from zm.cli.progress import call_with_progress

# The daemon's own environment is clean, and a keyring is found through these.
_KEYRING_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP", "PYTHON_KEYRING_BACKEND")


@click.command()
@click.option(
    "--token",
    metavar="TOKEN",
    help="From the server's operator, instead of the browser. - reads it from standard input.",
)
@click.option("--no-open", is_flag=True, help="Only print the sign-in link.")
@json_option
def login(token: str | None, no_open: bool, as_json: bool) -> None:
    """Sign in to the team server."""
    proof: Json = {"token": sys.stdin.readline(4096) if token == "-" else token}
    if token is None:
        proof |= _ask_browser(opens=not no_open)
    result = call_with_progress(
        "Signing in",
        "login",
        environment={name: os.environ[name] for name in _KEYRING_VARIABLES if os.environ.get(name)},
        **proof,
    )
    teams = describe_roles(result["teams"])
    show(
        result,
        as_json,
        f"Signed in to {result['url']} as {result['user']}" + (f", {teams}." if teams else ", in no team."),
        "The token is in your keyring."
        if result["stored_in"] == "keyring"
        else f"There is no keyring, so the token is in {result['stored_in']}, which only you can read.",
        "Memories now sync in the background. `zm sync` waits for that.",
    )


@click.command()
@json_option
def logout(as_json: bool) -> None:
    """Revoke this machine's token, and delete it. The memories on this machine stay."""
    result = call_with_progress("Signing out", "logout")
    show(result, as_json, *describe_logout(result) or [f"You were not signed in to {result['url']}."])
    if result["was_signed_in"] and not result["revoked"]:
        raise SystemExit(1)


def describe_logout(result: Json) -> list[str]:
    if result["was_signed_in"] and not result["revoked"]:
        return ["The token is deleted here, but could not be revoked. The operator can: `zm admin remove-token`."]
    return [f"Signed out of {result['url']}, and the token is revoked."] if result["revoked"] else []


def _ask_browser(*, opens: bool) -> Json:
    from zm.cli.browser import Callback, open_in_browser

    with Callback() as callback:
        attempt = call_with_progress("Asking the server", "begin-login", redirect_uri=callback.uri)
        note(f"Sign in with a browser on this machine:\n{attempt['browser_url']}\nWithout one, use `zm login --token`.")
        if opens:
            open_in_browser(attempt["browser_url"])
        return {"attempt": attempt, "code": callback.code(attempt["state"])}
