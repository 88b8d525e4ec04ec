"""Every client, by name."""

from collections.abc import Iterable
from difflib import get_close_matches

from zm.base.errors import InvalidInput
from zm.clients import (
    aider,
    claude,
    cline,
    codex,
    copilot,
    cursor,
    devin,
    gemini,
    git,
    goose,
    hermes,
    mcp_only,
    openclaw,
    opencode,
    pi,
    qwen,
    vscode,
    windsurf,
)
from zm.clients.client import Client

CLIENTS: dict[str, Client] = {
    client.name: client
    for client in (
        *(claude.CLIENT, codex.CLIENT, cursor.CLIENT, hermes.CLIENT),
        *(gemini.CLIENT, copilot.CLIENT, opencode.OPENCODE, pi.CLIENT, qwen.CLIENT, opencode.KILO, cline.CLIENT),
        *(vscode.CLIENT, devin.CLIENT, windsurf.CLIENT, goose.CLIENT, openclaw.CLIENT),
        *mcp_only.CLIENTS,
        *(aider.CLIENT, git.CLIENT),
    )
}


def clients_named(names: Iterable[str]) -> list[Client]:
    return list({client.name: client for client in map(_client_named, names)}.values())


def _client_named(name: str) -> Client:
    for client in CLIENTS.values():
        if name.lower() in (client.name, *client.aliases):
            return client
    close = get_close_matches(name.lower(), CLIENTS, 1, 0.75)
    hint = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(CLIENTS)}."
    raise InvalidInput(f"{name!r} is not a client that this version supports. {hint}")


def client_for_mcp(announced_name: str) -> Client | None:
    return next((client for client in CLIENTS.values() if announced_name in client.mcp_names), None)


def title_of(name: str) -> str:
    return CLIENTS[name].profile.title if name in CLIENTS else name
