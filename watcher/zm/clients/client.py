"""What a client's module provides. A client is a translation, never a fork: it holds no decisions of its own."""

import json
import shlex
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from zm.briefing.commands import AWAITED_FILE
from zm.capture.entries import TranscriptFormat
from zm.clients.config_entries import ConfigEntry
from zm.sessions.events import Capabilities, Event, Moment, Profile, Reply

# Set in the MCP registration or the hooks of a client that does not say who or where it is.
CLIENT_VARIABLE = "ZM_CLIENT"
FOLDER_VARIABLE = "ZM_FOLDER"
WITH_FOLDER = f'{FOLDER_VARIABLE}="$PWD"'  # Before a hook whose payloads name no folder.
JSON_FILES = (".json", ".jsonc")
YAML_FILES = (".yaml", ".yml")
NOT_RUN = "**Not run**; built from its documentation"
_PYTHON_IS_GONE = "zero-memory is off, because its Python has been removed. Run its deploy script again."


@dataclass(frozen=True)
class Commands:
    """How a client starts our programs. All paths are absolute, since clients strip PATH and XDG_*."""

    shim: Sequence[str]  # To be followed by the moment and the state folder.
    state: str
    relay: Sequence[str]
    zm: Sequence[str]
    locations: Mapping[str, str]  # The variables with which `zm` finds this installation.
    denies_tools: bool  # For path recall.
    guards: bool = False
    gate: Sequence[str] = ()  # To be followed by the file of awaited commands, and a call of the shim.

    @property
    def checks_every_call(self) -> bool:
        """Otherwise the daemon is asked before a tool only about a command that a memory may be waiting for."""
        return self.denies_tools or self.guards

    @property
    def awaited_file(self) -> str:
        return f"{self.state}/{AWAITED_FILE}"

    def hook(self, moment: Moment, otherwise: str = "true") -> str:
        call = self.shim_call(moment)
        if moment == Moment.BEFORE_TOOL and not self.checks_every_call:
            call = f"{shlex.join([*self.gate, self.awaited_file])} {call}"
        # Python exits with 2 if the shim has been deleted, and on that status clients drop the person's prompt.
        return f"{call} || {otherwise}"

    def hook_that_warns(self, moment: Moment) -> str:
        """As `hook`, for a client that shows a `systemMessage`. Only the shell can still say that Python has gone."""
        if moment != Moment.SESSION_START:
            return self.hook(moment)
        python, warning = shlex.quote(self.shim[0]), shlex.quote(json.dumps({"systemMessage": _PYTHON_IS_GONE}))
        return self.hook(moment, f"if [ -L {python} ] && [ ! -e {python} ]; then echo {warning}; fi")

    def shim_call(self, moment: Moment) -> str:
        return shlex.join([*self.shim, moment, self.state])

    def server(self, **more: Any) -> dict[str, Any]:
        return {"command": self.relay[0], "args": list(self.relay[1:]), **more}


@dataclass(frozen=True)
class Setup:
    """Where and how one installation goes in."""

    home: Path  # The client's own.
    moved: bool  # By its variable.
    project: Path | None
    marketplace: Path | None  # A folder of ours, if the hooks are to come as a plugin.
    commands: Commands
    user_home: Path
    config_file: Path | None = None  # Named by the user, in place of the one that registers the server.


class PayloadFields(NamedTuple):
    """These names in a hook's payload may be spooled, so none may hold conversation."""

    session: str = "session_id"
    folder: str = "cwd"  # Text, or a list of which the first counts.
    others: tuple[str, ...] = ("transcript_path", "source", "agent_id")
    signature: str | None = None  # Shows that this client is the caller, whoever's hook it runs.
    folder_is_list: bool = False

    def least_payload(self, session_id: str, folder: str) -> dict[str, Any]:
        return {self.session: session_id, self.folder: [folder] if self.folder_is_list else folder}


class Opening(NamedTuple):
    """The arguments with which a person starts the client in a terminal."""

    prompted: tuple[str, ...]  # Those before a first prompt.
    resumed: tuple[str, ...]  # With {} for the id of a session.
    id_in_path: int | None = None  # How much of that id a transcript's path holds, if not all.


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str
    remedy: str = ""


@dataclass(frozen=True)
class Client:
    profile: Profile
    tested: str  # How far it is known to work.
    limits: tuple[str, ...]  # What it cannot do, beyond what its capabilities say.
    default_home: str  # Under the user's.
    transcripts: TranscriptFormat
    config: Callable[[Setup], Sequence[ConfigEntry]]
    left_for_user: Callable[[Setup], Sequence[str]]
    moments: Collection[Moment] = ()  # Those that it reports.
    parse_hook: Callable[[Moment, dict[str, Any]], Event | None] = lambda _moment, _payload: None
    format_reply: Callable[[Moment, Reply], bytes] = lambda _moment, _reply: b""
    home_variable: str | None = None
    below_variable: str = ""  # Its home, within the folder that the variable names.
    programs: tuple[str, ...] = ()  # On the PATH, these show that the user has it.
    trace: str = ""  # As does this, in its home.
    only_in_projects: bool = False
    config_suffixes: tuple[str, ...] = ()  # Of the files that `--config` may name.
    objection: Callable[[Setup], str | None] = lambda _setup: None  # Why it cannot be installed like this.
    runs_hooks_of: tuple[str, ...] = ()  # Other clients. `is_caller` then tells its payloads from theirs.
    is_caller: Callable[[Mapping[str, Any]], bool] = lambda _payload: False
    successor: str | None = None  # The client that has taken its place, and is installed with it if the user has that.
    aliases: tuple[str, ...] = ()
    mcp_names: tuple[str, ...] = ()  # As it introduces itself to an MCP server.
    payload: PayloadFields = PayloadFields()  # noqa: RUF009 (a tuple)
    opening: Opening | None = None
    notes_folders: Callable[[Path, str], Sequence[Path]] = lambda _home, _main_checkout: ()  # Of its own memory.
    has_plugin_route: bool = False
    refuses_comments: bool = False  # In its JSON files.
    # From a tool call's metadata and the relay's environment.
    calling_session: Callable[[Mapping[str, Any], Mapping[str, str]], object] = lambda _metadata, _environment: None
    active_home: Callable[[Path], Path] = lambda home: home  # Where a home can point on to a profile.
    checks: Callable[[Setup], Sequence[Check]] = lambda _setup: ()  # For `zm doctor`, beyond those that all get.

    @property
    def name(self) -> str:
        return self.profile.name

    def is_moved(self, environment: Mapping[str, str]) -> bool:
        return bool(self.home_variable and environment.get(self.home_variable))

    def home(self, user_home: Path, environment: Mapping[str, str]) -> Path:
        moved = environment.get(self.home_variable or "")
        return self.active_home(Path(moved, self.below_variable).absolute() if moved else user_home / self.default_home)

    def has_sent(self, payload: Mapping[str, Any], addressed: "Client") -> bool:
        """Whether this client is running a hook that was installed for the addressed one."""
        return self.payload.signature in payload or (addressed.name in self.runs_hooks_of and self.is_caller(payload))


def unheard(*, blocks_tools: bool = False) -> Capabilities:
    """Describes a client whose hooks cannot speak to the model. Its standing rules go into the MCP instructions."""
    return Capabilities(
        context_limit=10_000,
        measure=len,
        transcript_tracks_branch=True,
        blocks_tools=blocks_tools,
        briefed_at=None,
    )


def application_folder(name: str) -> str:
    """Returns where a desktop program keeps its settings, under the user's home."""
    return f"Library/Application Support/{name}" if sys.platform == "darwin" else f".config/{name}"


def no_projects(setup: Setup) -> str | None:
    return "It reads no settings from a project. Leave out --project." if setup.project else None


def bundled(path: str) -> str:
    return files("zm_bundles").joinpath(path).read_text(encoding="utf-8")
