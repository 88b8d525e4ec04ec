"""Settings: config.json, overridden by ZM_* variables. Slow to import, so only the daemon and `zm boot` read them."""

import json
import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, ValidationError, field_validator
from pydantic.alias_generators import to_camel
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from zm.base.errors import InvalidInput
from zm.base.files import Signature, read_text_file, signature
from zm.base.formats import jsonc
from zm.base.key_names import plain_name, sounds_like_a_refusal

SectionSize = Annotated[int, Field(ge=0)] | None
Names = Annotated[tuple[str, ...], NoDecode]
GuardRule = Literal["delete", "discard", "force-push", "permissions", "disk", "database", "machine", "unguard"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ZM_", frozen=True, protected_namespaces=(), allow_inf_nan=False)

    server_url: str | None = Field(None, description="The team server's MCP endpoint. `zm connect` sets it.")
    local_projects: Names = Field(
        (), description="Projects kept off the server: folders, with all below them, or remotes. See `zm project`."
    )
    team_projects: Names = Field((), description="Projects where a memory with no scope goes to the team.")
    upload_turns: bool = Field(False, description="Also send captured turns to the server, for your own use.")
    download_turns: bool = Field(True, description="Keep here the turns that your other machines have uploaded.")
    sync_interval_seconds: float = Field(30, ge=0.1, le=3600, description="Time between looks for others' changes.")
    server_ca_file: str | None = Field(None, description="Certificates to trust for the server, beside the system's.")
    server_proxy: str | None = Field(None, description="An HTTP proxy through which to reach the server.")
    model_dir: str | None = Field(None, description="A folder with the embedding model, instead of the download.")
    brief_hook_budget_chars: int = Field(
        9000, ge=1000, description="Size of a briefing, in the unit that the client counts. Its own limit still holds."
    )
    brief_rules_chars: SectionSize = Field(None, description="Most room for standing rules. 0 switches a section off.")
    brief_handoff_chars: SectionSize = Field(None, description="Most room for the hand-off.")
    brief_loops_chars: SectionSize = Field(None, description="Most room for open loops.")
    brief_memories_chars: SectionSize = Field(None, description="Most room for memories that are not pinned.")
    brief_task_chars: SectionSize = Field(None, description="Most room for a prompt's memories.")
    brief_subagent_chars: int = Field(
        2000, ge=0, description="Size of a subagent's briefing: 0 for none, else at least 1000."
    )
    path_recall: Literal["on", "off", "deny"] = Field(
        "on", description="Give a file's memories with its first read or edit; deny refuses that call, to come first."
    )
    brief_commands: bool = Field(True, description="List the commands that have worked here in the session briefing.")
    session_pointers: bool = Field(True, description="Name an earlier session that bears on a prompt.")
    known_fixes: bool = Field(True, description="After a failed command, say what followed that error before.")
    landing_check: bool = Field(True, description="After a commit, point out an open loop or that nothing was saved.")
    reminders: Literal["moments", "every-turn", "off"] = Field("moments", description="When to nudge the agent.")
    reminder_text: str = Field(
        "Earlier sessions may already know this: call recall. Call remember for what you settle.",
        min_length=1,
        max_length=500,
        description="The nudge.",
    )
    learn_daily_chars: int = Field(600_000, ge=0, description="Most text that `zm learn` sends to a model in a day.")
    learn_request_chars: Annotated[int, Field(ge=2000, le=400_000)] | None = Field(
        None, description="Most text of sessions in one of its requests. Default: 40,000, or 8,000 for a URL."
    )
    follow_client_notes: bool = Field(True, description="Follow Claude Code's memory folder where capture is on.")
    review_notices: bool = Field(True, description="Tell you, at most weekly, when something awaits `zm review`.")
    brief_cache_ttl_days: float = Field(7, ge=0, description="How long a briefing is served while the daemon is down.")
    handoff_ttl_days: float = Field(7, ge=0, description="Age at which a hand-off is no longer shown.")
    ack_words: Names = Field((), description='More words that, like "ok" and "continue", do not make a request.')
    boot: Literal["on", "off", "hide-text"] = Field(
        "on", description="What `zm boot` and `zm wrap` give: a briefing, nothing, or all but the memories' text."
    )
    memory_file: str | None = Field(
        None, description="The name of memory_save's file. Default: AGENTS.md or CLAUDE.md."
    )
    guard: bool = Field(False, description="Refuse destructive commands, and edits to protected paths.")
    guard_paths: Names = Field(
        (), description="More protected paths, as in .gitignore, between commas. !PATTERN lifts a protection."
    )
    guard_allow: Annotated[tuple[GuardRule, ...], NoDecode] = Field((), description="The guard's rules that are off.")
    keep_sessions_days: Annotated[int, Field(ge=1)] | None = Field(
        None, description="Erase sessions that are older, and keep the memories. Default: keep them for good."
    )
    list_all_tools: bool = Field(
        False, description="Show agents every MCP tool and argument, at more than twice the size."
    )
    rest_after_seconds: float = Field(
        240, ge=0, description="Idle time after which the daemon unloads the model. 0: never."
    )
    backups: bool = Field(True, description="Back the store up automatically.")
    scan_interval_seconds: float = Field(
        15, ge=0.1, le=3600, description="Time between scans for changes that no file event announced."
    )

    @field_validator("ack_words", "guard_allow", mode="before")
    @classmethod
    def _split_words(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("local_projects", "team_projects", "guard_paths", mode="before")
    @classmethod
    def _split_names(cls, value: object) -> object:
        return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value

    @field_validator("brief_subagent_chars")
    @classmethod
    def _has_room(cls, size: int) -> int:
        if 0 < size < 1000:
            raise ValueError("must be 0, or at least 1000")
        return size

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[PydanticBaseSettingsSource, ...]:
        # The variables that count are each caller's, not this process's: `load_settings` passes them in.
        return (sources["init_settings"],)


class LoadedSettings(NamedTuple):
    """A faulty setting is left out and named here. The others still hold."""

    settings: Settings
    file_fault: str | None
    variable_fault: str | None
    misspellings: tuple[str, ...] = ()  # Each in a sentence.


# What a protection is set to when the user has set it, but to something that cannot be understood.
_IN_DOUBT: dict[str, object] = {"guard": True, "boot": "hide-text"}
# A variable adds to these lists, since replacing one would lift a refusal.
_REFUSING_LISTS = ("local_projects", "guard_paths")
_PROTECTIONS = (*_IN_DOUBT, *_REFUSING_LISTS)
_BY_PLAIN_NAME = {plain_name(name): name for name in Settings.model_fields}
_MEMBER = re.compile(r"""["']?([\w-]{1,40})["']?\s{0,40}[:=]\s*""")


def load_settings(file: Path, variables: Mapping[str, str]) -> LoadedSettings:
    """This costs one stat while the file is unchanged."""
    return _load(file, signature(file), tuple(sorted(variables.items())))


def _setting_meant_by(key: str) -> str | None:
    """The field that this key names, or nearly names."""
    close = get_close_matches(plain_name(key), _BY_PLAIN_NAME, 1, 0.8)
    return _BY_PLAIN_NAME[close[0]] if close else None


@lru_cache(maxsize=16)
def _load(file: Path, _version: Signature | None, variables: tuple[tuple[str, str], ...]) -> LoadedSettings:
    members, file_fault = _members_of(file)
    values: dict[str, Any] = {}
    misspellings, variable_fault = [], None
    for key, value in members:
        name = _setting_meant_by(key)
        if name is None and value and sounds_like_a_refusal(key):
            file_fault = (
                file_fault or f"{file}: {key} is not a setting. Refuse folders in ingest.json, or localProjects"
            )
        elif name and key != to_camel(name):
            outcome = "It is obeyed all the same." if name in _PROTECTIONS else "It is ignored."
            misspellings.append(f"{file}: {key} should be {to_camel(name)}. {outcome}")
        if name and (key == to_camel(name) or name in _PROTECTIONS) and (problem := _take(values, name, value)):
            file_fault = file_fault or f"{file}: {key}: {problem}"
    overrides = EnvSettingsSource(Settings)
    overrides.env_vars = {name.lower(): value for name, value in variables if value}
    for name, value in overrides().items():
        if problem := _take(values, name, value):
            variable_fault = variable_fault or f"ZM_{name.upper()}: {problem}"
    return LoadedSettings(Settings(**values), file_fault, variable_fault, tuple(misspellings))


def _members_of(file: Path) -> tuple[list[tuple[str, object]], str | None]:
    """The file's keys and values, and its fault. A file that is not valid JSON still gives its protections."""
    try:
        text = read_text_file(file).text
    except InvalidInput as error:
        return list(_IN_DOUBT.items()), str(error)
    try:
        return list(jsonc.parse_object(text, file, unique_keys=True).items()), None
    except InvalidInput as error:
        text = jsonc.as_strict_json(text)
        found = (each for each in _MEMBER.finditer(text) if _BY_PLAIN_NAME.get(plain_name(each[1])) in _PROTECTIONS)
        return [(each[1], _value_at(text, each.end())) for each in found], str(error)


def _value_at(text: str, start: int) -> object:
    try:
        return json.JSONDecoder().raw_decode(text, start)[0]
    except (ValueError, RecursionError):
        is_list = text.startswith("[", start)
        return re.findall(r'"([^"\n]*)"', text[start:].partition("]")[0]) if is_list else None


def _take(values: dict[str, Any], name: str, value: object) -> str | None:
    """Puts the value among the others if it is valid, and otherwise returns what is wrong with it."""
    given: dict[str, Any] = {name: value}
    try:
        checked, problem = getattr(Settings(**given), name), None
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        if name in _REFUSING_LISTS and isinstance(value, list):
            checked = tuple(each for each in value if isinstance(each, str))
        elif name in _IN_DOUBT and values.get(name) != "off":
            checked = _IN_DOUBT[name]
        else:
            return problem
    values[name] = (*values.get(name, ()), *checked) if name in _REFUSING_LISTS else checked
    return problem
