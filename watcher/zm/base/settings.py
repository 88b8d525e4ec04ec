"""Settings: config.json, overridden by ZM_* variables. Slow to import, so only the daemon and `zm boot` read them."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, ValidationError, field_validator
from pydantic.alias_generators import to_camel
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from zm.base import jsonc
from zm.base.errors import InvalidInput
from zm.base.files import Signature, signature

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
    upload_turns: bool = Field(False, description="Also send captured turns to the server, for your own search there.")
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
    known_fixes: bool = Field(True, description="After a failed command, say what followed that error before.")
    landing_check: bool = Field(True, description="After a commit, point out an open loop or that nothing was saved.")
    reminders: Literal["moments", "every-turn", "off"] = Field("moments", description="When to nudge the agent.")
    reminder_text: str = Field(
        "Earlier sessions may already know this: call recall. Call remember for what you settle.",
        min_length=1,
        max_length=500,
        description="The nudge.",
    )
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
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        *args: PydanticBaseSettingsSource,
        **kwargs: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The variables that count are each caller's, not this process's: `load_settings` passes them in.
        return (init_settings,)


class LoadedSettings(NamedTuple):
    """A faulty source is left out whole, and named here."""

    settings: Settings
    file_fault: str | None
    variable_fault: str | None


def load_settings(file: Path, variables: Mapping[str, str]) -> LoadedSettings:
    """Costs one stat while the file is unchanged."""
    return _load(file, signature(file), tuple(sorted(variables.items())))


@lru_cache(maxsize=16)
def _load(file: Path, _version: Signature | None, variables: tuple[tuple[str, str], ...]) -> LoadedSettings:
    file_fault = variable_fault = None
    try:
        stored = jsonc.read_object(file)
        values = {name: stored[to_camel(name)] for name in Settings.model_fields if to_camel(name) in stored}
        Settings(**values)
    except InvalidInput as error:
        values, file_fault = {}, str(error)
    except ValidationError as error:
        name, problem = _first_problem(error)
        values, file_fault = {}, f"{file}: {to_camel(name)}: {problem}"
    try:
        settings = Settings(**{**values, **_overrides(variables)})
    except ValidationError as error:
        name, problem = _first_problem(error)
        settings, variable_fault = Settings(**values), f"ZM_{name.upper()}: {problem}"
    return LoadedSettings(settings, file_fault, variable_fault)


def _overrides(variables: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    source = EnvSettingsSource(Settings)
    source.env_vars = {name.lower(): value for name, value in variables if value}
    return source()


def _first_problem(error: ValidationError) -> tuple[str, str]:
    first = error.errors()[0]
    return str(first["loc"][0]), first["msg"]
