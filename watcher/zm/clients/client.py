"""What a client's module provides. A client is a translation, never a fork: it holds no decisions of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zm.briefing.events import Event, Moment, Profile, Reply
from zm.capture.entries import TranscriptFormat


@dataclass(frozen=True)
class Commands:
    """How a client starts our shims."""

    hook: Callable[[Moment], str]  # A shell command.
    relay: Sequence[str]  # Program and arguments.
    denies_tools: bool  # The hook before a tool costs time, so it is installed only where it has a use.


@dataclass(frozen=True)
class HookGroups:
    """Hooks in a JSON file of the shape {"hooks": {EVENT: [GROUP]}}."""

    file: Path
    groups: Mapping[str, dict[str, Any]]
    off_switch: str = ""  # A key of the same file that disables every hook.


@dataclass(frozen=True)
class ServerEntry:
    """Our MCP server, in a table of servers in a JSON or TOML file."""

    file: Path
    table: str
    entry: dict[str, Any]


@dataclass(frozen=True)
class OwnFile:
    file: Path
    text: str


ConfigEntry = HookGroups | ServerEntry | OwnFile


@dataclass(frozen=True)
class Client:
    profile: Profile
    aliases: tuple[str, ...]
    mcp_names: tuple[str, ...]  # As it introduces itself to an MCP server.
    home_variable: str
    default_home: str  # Under the user's.
    parse_hook: Callable[[Moment, dict[str, Any]], Event | None]
    format_reply: Callable[[Moment, Reply], bytes]
    # From a tool call's metadata and the relay's environment.
    calling_session: Callable[[Mapping[str, Any], Mapping[str, str]], object]
    transcripts: TranscriptFormat
    # Given its own home, whether that was moved by the variable, and our commands.
    config: Callable[[Path, bool, Commands], Sequence[ConfigEntry]]
    left_for_user: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.profile.name

    def home(self, user_home: Path, environment: Mapping[str, str]) -> Path:
        moved = environment.get(self.home_variable)
        return Path(moved).absolute() if moved else user_home / self.default_home
