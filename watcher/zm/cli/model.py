"""`zm model`."""

import click

from zm.cli.connection import call
from zm.cli.output import note, say
from zm.install.locations import command_paths
from zm.install.model import obtain_model


@click.group()
def model() -> None:
    """Manage the embedding model, without which search is by keyword."""


@model.command()
def download() -> None:
    """Download it from huggingface.co, unless it is there already (23 MB)."""
    folder = obtain_model(command_paths(), note)
    call("hello")  # Which tells a running daemon.
    say(f"The embedding model is in {folder}.")
