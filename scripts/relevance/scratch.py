"""A real daemon in a scratch home, asked what `zm` would ask it, without a process for each question."""

import os
import tempfile
from contextlib import chdir, contextmanager
from unittest import mock

from support.machine import Machine
from zm.cli.connection import call


@contextmanager
def scratch_machine(with_model):
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(folder).with_model() if with_model else Machine(folder)
        try:
            machine.zm("capture", "on", "--all")
            yield machine
        finally:
            machine.close()


def ask(machine, project, command, **given):
    with mock.patch.dict(os.environ, machine.env, clear=True), chdir(project):
        return call(command, **given)


def print_row(*cells):
    """Numbers are shares, and lists are averaged."""
    shares = [sum(cell) / len(cell) if isinstance(cell, list) else cell for cell in cells]
    print(
        "| " + " | ".join(f"{100 * each:.1f}" if isinstance(each, float) else each for each in shares) + " |",
        flush=True,
    )
