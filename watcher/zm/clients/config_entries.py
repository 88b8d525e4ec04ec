"""What a client needs in its own files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Hooks:
    """In a file of the shape {"hooks": {EVENT: [ITEM]}}. An item is a handler, or a group with "hooks" of its own."""

    file: Path
    items: Mapping[str, dict[str, Any]]
    off_switch: str = ""  # A key of the same file that disables every hook.
    required: Mapping[str, Any] = field(default_factory=dict)  # Keys without which the client ignores the file.


@dataclass(frozen=True)
class Server:
    """Our MCP server, in a table of servers."""

    file: Path
    table: tuple[str, ...]
    value: dict[str, Any]
    withdrawn: Mapping[str, Any] = field(default_factory=dict)  # What earlier versions wrote, and is taken out again.
    is_listed: bool = False  # The table is a list, and each server in it has a `name`.


@dataclass(frozen=True)
class Member:
    """A value under a name that is ours alone."""

    file: Path
    table: tuple[str, ...]
    name: str
    value: Any


@dataclass(frozen=True)
class ListItem:
    file: Path
    table: tuple[str, ...]  # Where the list is.
    value: str
    overridden_by: tuple[str, ...] = ()  # A list that wins if it holds the same.
    may_be_text: bool = False  # The client takes one text for a list of one.


@dataclass(frozen=True)
class Line:
    file: Path
    text: str


@dataclass(frozen=True)
class OwnFile:
    file: Path
    text: str


@dataclass(frozen=True)
class BriefingFile:
    """The daemon keeps the project's briefing in it, below the header."""

    file: Path
    header: str


@dataclass(frozen=True)
class Block:
    """A marked part of a Markdown file, shared by its owners. It holds nothing of this machine."""

    file: Path
    owner: str
    text: str
    hides: tuple[str, ...] = ()  # Files beside it that some client reads only in its absence.


@dataclass(frozen=True)
class GitHook:
    """A line of shell that runs ahead of whatever the hook already does."""

    file: Path
    line: str
    is_run: bool = True  # If git no longer looks there, the line is taken out.


Setting = Hooks | Server | Member | ListItem
ConfigEntry = Setting | Line | OwnFile | BriefingFile | Block | GitHook
