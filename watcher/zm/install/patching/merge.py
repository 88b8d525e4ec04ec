"""Adds our entries to a config file's value, and takes them out. Other people's entries keep their places."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from zm import NAME
from zm.base.errors import Conflict, InvalidInput
from zm.clients.config_entries import Hooks, ListItem, Member, Server, Setting
from zm.install.commands import COMMAND_KEYS, ENVIRONMENT_KEYS, is_our_hook, is_our_server, is_registered_by_hand
from zm.sessions.events import Moment

Config = dict[str, Any]
_HOOKS = ("hooks",)


def add(config: Config, entry: Setting) -> None:
    match entry:
        case Server() if is_registered_by_hand(installed_server(config, entry)):
            pass
        case Server():
            servers = _made(config, entry.table, list if entry.is_listed else dict, entry.file)
            if entry.is_listed and _key_of_server(config, entry) is None:
                servers.append(entry.value)
            place, present = _key_of_server(config, entry), installed_server(config, entry)
            if place is not None and not is_our_server(present):
                raise Conflict(f"{entry.file} already has another MCP server called {NAME}; remove or rename that one")
            # Where it runs is ours to say. The user's changes to the rest are kept.
            merged = entry.value | present
            merged |= {key: entry.value[key] for key in COMMAND_KEYS if key in entry.value}
            for key in entry.value.keys() & ENVIRONMENT_KEYS:
                merged[key] = (merged[key] if isinstance(merged[key], dict) else {}) | entry.value[key]
            kept = {key: value for key, value in merged.items() if (key, value) not in entry.withdrawn.items()}
            servers[NAME if place is None else place] = kept
        case Member():
            _made(config, entry.table, dict, entry.file)[entry.name] = entry.value
        case ListItem():
            if entry.may_be_text and (only := _found(config, entry.table, str)):
                _found(config, entry.table[:-1], dict)[entry.table[-1]] = [only]
            items = _made(config, entry.table, list, entry.file)
            items += [] if entry.value in items else [entry.value]
        case Hooks():
            _remove_hooks(config, [event for event in _found(config, _HOOKS, dict) if event not in entry.items], ())
            for key, value in entry.required.items():
                config.setdefault(key, value)
            for event, wanted in entry.items.items():
                _add_hook(_made(config, (*_HOOKS, event), list, entry.file), wanted)


def _add_hook(items: list[Any], wanted: dict[str, Any]) -> None:
    ours = [handler for item in items for handler in _handlers_of(item) if is_our_hook(handler)]
    # In place, and otherwise last: Codex's trust in a hook is tied to its position.
    if ours:
        ours[0]["command"] = _handlers_of(wanted)[0]["command"]
        _remove_handlers(items, sparing=ours[0])
        # Which calls it has to see depends on the settings.
        if f" {Moment.BEFORE_TOOL} " in ours[0]["command"] and "matcher" in wanted:
            for group in (item for item in items if _handlers_of(item) == ours[:1]):
                group["matcher"] = wanted["matcher"]
    else:
        items.append(wanted)


def remove(config: Config, entry: Setting, there_before: Collection[str]) -> None:
    """A container that this leaves empty goes too, unless it was there before we came."""
    match entry:
        case Server() if is_our_server(installed_server(config, entry)):
            del _found(config, entry.table, list if entry.is_listed else dict)[_key_of_server(config, entry)]
        case Member() if entry.name in _found(config, entry.table, dict):
            del _found(config, entry.table, dict)[entry.name]
        case ListItem() if entry.value in _found(config, entry.table, list):
            _found(config, entry.table, list).remove(entry.value)
        case Hooks():
            _remove_hooks(config, list(_found(config, _HOOKS, dict)), there_before)
            if config.keys() <= entry.required.keys():
                for key in config.keys() - set(there_before):
                    del config[key]
            return
        case _:
            return
    _prune(config, entry.table, there_before)


def places_of(config: Config, entry: Setting) -> list[str]:
    """Returns the containers and keys on which this entry depends, as far as they exist."""
    paths: list[Sequence[str]] = [*_leading_parts(_HOOKS if isinstance(entry, Hooks) else entry.table)]
    if isinstance(entry, Hooks):
        paths += [(*_HOOKS, event) for event in _found(config, _HOOKS, dict)] + [(key,) for key in entry.required]
    return [".".join(path) for path in paths if path[-1] in _found(config, path[:-1], dict)]


def objection(config: Config, entry: Setting) -> str | None:
    """Returns what in the user's own settings keeps this entry from having an effect."""
    if isinstance(entry, Hooks) and config.get(entry.off_switch):
        return f"{entry.file} sets {entry.off_switch}, so no hook will run."
    if isinstance(entry, ListItem) and entry.overridden_by and entry.value in _found(config, entry.overridden_by, list):
        return f"{entry.file} lists {entry.value} under {'.'.join(entry.overridden_by)}. Take it out of that list."
    server = installed_server(config, entry) if isinstance(entry, Server) else {}
    if server.get("enabled") is False or server.get("disabled") is True:
        return f"{entry.file} has the {NAME} MCP server switched off."
    return None


def installed_server(config: Config, entry: Server) -> dict[str, Any]:
    key = _key_of_server(config, entry)
    server = None if key is None else _found(config, entry.table, list if entry.is_listed else dict)[key]
    return server if isinstance(server, dict) else {}


def _key_of_server(config: Config, entry: Server) -> str | int | None:
    """Returns where the server that has our name stands in its table or list."""
    if not entry.is_listed:
        return NAME if NAME in _found(config, entry.table, dict) else None
    named = enumerate(_found(config, entry.table, list))
    return next((index for index, each in named if isinstance(each, dict) and each.get("name") == NAME), None)


def _remove_hooks(config: Config, events: list[str], there_before: Collection[str]) -> None:
    for event in events:
        if _remove_handlers(_found(config, (*_HOOKS, event), list)):
            _prune(config, (*_HOOKS, event), there_before)


def _remove_handlers(items: list[Any], sparing: object = None) -> bool:
    removed = False
    for item in list(items):
        handlers = _handlers_of(item)
        kept = [handler for handler in handlers if handler is sparing or not is_our_hook(handler)]
        if len(kept) < len(handlers):
            removed, handlers[:] = True, kept
            if not kept:
                items[:] = [other for other in items if other is not item]
    return removed


def _handlers_of(item: object) -> list[Any]:
    handlers = item.get("hooks", [item]) if isinstance(item, dict) else None
    return handlers if isinstance(handlers, list) else []


def _prune(config: Config, path: Sequence[str], there_before: Collection[str]) -> None:
    for part in reversed(_leading_parts(path)):
        parent = _found(config, part[:-1], dict)
        if parent.get(part[-1]) in ({}, []) and ".".join(part) not in there_before:
            del parent[part[-1]]


def _leading_parts(path: Sequence[str]) -> list[Sequence[str]]:
    return [path[: length + 1] for length in range(len(path))]


def _found(config: Config, path: Sequence[str], shape: type) -> Any:
    """Returns the value at the path or, if there is none of that shape, an empty one that belongs to nothing."""
    value: Any = config
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, shape) else shape()


def _made(config: Config, path: Sequence[str], shape: type, file: Path) -> Any:
    parent = _made(config, path[:-1], dict, file) if len(path) > 1 else config
    if parent.get(path[-1]) is None:
        parent[path[-1]] = shape()
    if not isinstance(parent[path[-1]], shape):
        raise InvalidInput(f"{file}: {'.'.join(path)} must be {'a list' if shape is list else 'a table of names'}")
    return parent[path[-1]]
