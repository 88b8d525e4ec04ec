"""Asks before a step that cannot be undone."""

import sys

import click

from zm.base.errors import Forbidden


def require_yes(yes: bool, question: str) -> None:
    """Agents run commands without a terminal, so the lack of one is never taken for a yes."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise Forbidden(f"{question} This cannot be undone, and there is no terminal to ask at. Add --yes to go ahead.")
    click.confirm(question, abort=True, err=True)
