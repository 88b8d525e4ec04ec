"""Finds the clients that the user has."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from zm.clients.client import Client
from zm.clients.table import CLIENTS


def clients_found(user_home: Path, environment: Mapping[str, str]) -> list[Client]:
    """Looks for each client's program on the PATH, and for its folder. Those for one project are left out."""
    return [
        client
        for client in CLIENTS.values()
        if not client.only_in_projects
        and (
            (client.home(user_home, environment) / client.trace).exists()
            or any(shutil.which(program, path=environment.get("PATH")) for program in client.programs)
        )
    ]
