"""`zm welcome`, with which the deploy scripts end."""

import os
import shutil
import sys

import click

from zm.base.text import counted
from zm.cli import learn
from zm.cli.briefing import brief
from zm.cli.capture import backfill, switch_capture
from zm.cli.connection import call
from zm.cli.output import say

_LENDERS = ("claude", "codex", "gemini")


@click.command()
@click.pass_context
def welcome(context: click.Context) -> None:
    """Offer capture, backfill and learning, then show what an agent is told here.

    Without a terminal it asks nothing, and changes nothing.
    """
    state = switch_capture("status", everywhere=True)
    if sys.stdin.isatty() and not (state["everywhere"] or state["allowed"] or state["fault"]):
        _offer_capture(context)
        state = switch_capture("status", everywhere=True)
        if state["everywhere"] or state["allowed"]:
            _offer_learning(context)
    say("", f"An agent that starts in {os.getcwd()} is told:", "")
    context.invoke(brief)


def _offer_capture(context: click.Context) -> None:
    say(
        "",
        "Capture keeps your conversations on this machine, with secrets removed. With it, one agent picks up",
        "where another stopped, and you can search what was said. Memories work without it.",
    )
    answer = click.prompt("Capture in which project? Its folder, all, or none", default="none", value_proc=_checked)
    if answer == "none":
        say("Capture stays off. `zm capture on` starts it in a project.")
        return
    if answer != "all":
        os.chdir(answer)
    result = switch_capture("on", everywhere=answer == "all")
    say(f"Capture is on for {'every project' if answer == 'all' else result['project']}. `zm capture off` stops it.")
    earlier = result["earlier_sessions"]
    if earlier and click.confirm(f"Also read {counted(earlier, 'earlier session')}?", default=False):
        context.invoke(backfill)


def _offer_learning(context: click.Context) -> None:
    clients = [name for name in _LENDERS if shutil.which(name)]
    if not clients or call("learn_status")["on"]:
        return
    say(
        "",
        "A model can read a short digest of each captured session, and keep what you should not have to say again.",
        "It uses your client's existing login. You see how much would be sent before anything is.",
    )
    answer = click.prompt("Learn with", type=click.Choice([*clients, "none"]), default="none")
    if answer == "none":
        say("Learning with a model stays off. `zm learn on` starts it.")
    else:
        context.invoke(learn.on, provider=answer)


def _checked(answer: str) -> str:
    word, folder = answer.strip().lower(), os.path.expanduser(answer.strip())
    if word in ("all", "none", "no", "n"):
        return "all" if word == "all" else "none"
    if not os.path.isdir(folder):
        raise click.BadParameter("That is not a folder. Give one such as ~/shop or . for this one, all, or none.")
    return os.path.abspath(folder)
