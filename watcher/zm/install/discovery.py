"""Finds the clients that the user has."""

import shutil
from collections.abc import Mapping, Sequence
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


def successors_found(clients: Sequence[Client], user_home: Path, environment: Mapping[str, str]) -> list[Client]:
    """Returns the clients that have taken the place of these on this machine, and are not among them."""
    wanted = {client.successor for client in clients} - {client.name for client in clients}
    return [client for client in clients_found(user_home, environment) if client.name in wanted]
