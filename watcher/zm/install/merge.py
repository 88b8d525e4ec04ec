"""Adds our entries to a config file's value, and takes them out. Other people's entries keep their places."""

from pathlib import Path
from typing import Any

from zm import NAME
from zm.base.errors import Conflict, InvalidInput
from zm.clients.client import HookGroups, ServerEntry
from zm.install.commands import is_our_hook, is_our_server

Config = dict[str, Any]


def add(config: Config, entry: HookGroups | ServerEntry) -> None:
    if isinstance(entry, ServerEntry):
        servers = _container(config, entry.table, dict, entry.file)
        if NAME in servers and not is_our_server(servers[NAME]):
            raise Conflict(f"{entry.file} already has another MCP server called {NAME}; remove or rename that one")
        # Where it runs is ours to say. The user's changes to the rest are kept.
        program = {key: entry.entry[key] for key in ("command", "args")}
        servers[NAME] = entry.entry | servers.get(NAME, {}) | program
        return
    events = _container(config, "hooks", dict, entry.file)
    for event, groups in list(events.items()):
        if event not in entry.groups and isinstance(groups, list) and _remove_handlers(groups) and not groups:
            del events[event]
    for event, wanted in entry.groups.items():
        groups = _container(events, event, list, entry.file)
        ours = [each for group in groups for each in _handlers_of(group) if is_our_hook(each)]
        # In place, and otherwise last: Codex's trust in a hook is tied to its position.
        if ours:
            ours[0]["command"] = wanted["hooks"][0]["command"]
        else:
            groups.append(wanted)


def remove(config: Config, entry: HookGroups | ServerEntry, empty_before: list[str]) -> None:
    """Containers that this leaves empty go too, unless they were there, empty, before we came."""
    table = entry.table if isinstance(entry, ServerEntry) else "hooks"
    members = config.get(table)
    if not isinstance(members, dict) or not members:
        return
    if isinstance(entry, ServerEntry):
        if is_our_server(members.get(NAME)):
            del members[NAME]
    else:
        for event, groups in list(members.items()):
            if isinstance(groups, list) and _remove_handlers(groups) and not groups and event not in empty_before:
                del members[event]
    if not members and table not in empty_before:
        del config[table]


def empty_containers(config: Config, entry: HookGroups | ServerEntry) -> list[str]:
    table = entry.table if isinstance(entry, ServerEntry) else "hooks"
    members = config.get(table)
    if not isinstance(members, dict):
        return []
    return [name for name, value in members.items() if value == []] if members else [table]


def _remove_handlers(groups: list[Any]) -> bool:
    removed = False
    for group in list(groups):
        handlers = _handlers_of(group)
        if any(map(is_our_hook, handlers)):
            removed = True
            handlers[:] = [handler for handler in handlers if not is_our_hook(handler)]
            if not handlers:
                groups[:] = [other for other in groups if other is not group]
    return removed


def _handlers_of(group: object) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


def _container(parent: Config, key: str, shape: type, file: Path) -> Any:
    container = parent.setdefault(key, shape())
    if not isinstance(container, shape):
        raise InvalidInput(f"{file}: {key} must be {'a list' if shape is list else 'a table of names'}")
    return container
