"""How each program takes a briefing at launch. Where that would displace the user's own instructions, both go.

A briefing goes into a private file or a variable, and never into an argument, which every user of the machine can read.
"""

import json
import os
import re
import sys
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from zm.base.errors import InvalidInput
from zm.base.files import is_within, read_text_file, upwards
from zm.base.formats import jsonc
from zm.clients.wrapping.launching import Launch
from zm.projects.places import locate

Strategy = Callable[[Launch, str], None]

_FILE = "zero-memory.md"
_CODEX_INSTRUCTIONS = "developer_instructions"
# Codex refuses a profile before these subcommands.
_CODEX_WITHOUT_PROFILE = (
    "agents", "app", "app-server", "apply", "cloud", "completion", "debug", "doctor", "exec-server", "features",
    "login", "logout", "mcp-server", "migrate-rollouts", "plugin", "remote-control", "update",
)  # fmt: skip


def _system_flag(flag: str, launch: Launch, text: str) -> None:
    launch.warnings.append(
        f"zm: {flag} gets the name of the briefing's file, since others can read arguments. Prefer --file-flag."
    )
    launch.add(flag, _pointer_to(launch, text))


def _pointer_to(launch: Launch, text: str) -> str:
    """Stands in for the briefing where a program takes instructions only as an argument."""
    return f"Before anything else, read the file {launch.file(_FILE, text)}. It is your briefing from zero-memory."


def _system_env(name: str, launch: Launch, text: str) -> None:
    launch.environment[name] = _joined(launch.environment.get(name), text)


def _file_flag(flag: str, launch: Launch, text: str) -> None:
    launch.add(flag, launch.file(_FILE, text))


def _file_env(name: str, launch: Launch, text: str) -> None:
    launch.environment[name] = str(launch.file(_FILE, _joined(_text_of(launch.environment.get(name)), text)))


_OVERRIDES = {"system_flag": _system_flag, "system_env": _system_env, "file_flag": _file_flag, "file_env": _file_env}


def _claude(launch: Launch, text: str) -> None:
    file = _taken(launch, "--append-system-prompt-file")
    if file and not os.path.exists(os.path.expanduser(file)):
        raise InvalidInput(f"--append-system-prompt-file: {file} does not exist.")
    own = _taken(launch, "--append-system-prompt"), _text_of(file)
    _file_flag("--append-system-prompt-file", launch, _joined(*own, text))


def _codex(launch: Launch, text: str) -> None:
    from zm.clients.wrapping.codex_profile import add_profile, profile_file

    home = Path(launch.environment.get("CODEX_HOME") or Path.home() / ".codex").absolute()
    given = Launch(list(launch.arguments), launch.environment)
    profile, skips_config = _taken(given, "--profile", "-p"), "--ignore-user-config" in _options(launch)
    files = [] if skips_config else [*([profile_file(home, profile)] if profile else []), home / "config.toml"]
    of_project = _codex_project_instructions(files, _taken(given, "--cd", "-C") or ".")
    subcommand = next(iter(_codex_operands(given)), "")
    own = _codex_given_instructions(launch) or of_project or _first_setting(files, _CODEX_INSTRUCTIONS)
    if not (skips_config or of_project or subcommand in _CODEX_WITHOUT_PROFILE):
        with suppress(OSError, tomllib.TOMLDecodeError):  # Codex itself reports a profile that it cannot read.
            name = add_profile(launch, home, profile, _joined(own, text))
            _taken(launch, "--profile", "-p")
            launch.add("--profile", name)
            return
    launch.warnings.append(
        "zm: a profile cannot brief this run of Codex, so it is told to read a file. `zm install codex` is surer."
    )
    setting = f"{_CODEX_INSTRUCTIONS}={json.dumps(_joined(own, _pointer_to(launch, text)), ensure_ascii=False)}"
    # Codex drops the -c options before a subcommand if there are any after it, so ours goes beside the last one.
    at = max((at for at, word in enumerate(_options(launch)) if word.startswith(("-c", "--config"))), default=0)
    launch.arguments[at:at] = ["-c", setting]


def _codex_operands(launch: Launch) -> list[str]:
    """Any word after an option may be that option's value, and is left out."""
    pairs = pairwise(["", *_options(launch)])
    return [word for before, word in pairs if word[:1] != "-" and (before[:1] != "-" or "=" in before)]


def _codex_given_instructions(launch: Launch) -> Any:
    """Takes the instructions that are given with -c out of the arguments, where they would outrank a profile."""
    instructions = None
    while setting := _taken(launch, "--config", "-c", value=rf"\s*{_CODEX_INSTRUCTIONS}\s*=.*"):
        instructions = setting.partition("=")[2]
        with suppress(tomllib.TOMLDecodeError):  # Codex then takes it as it stands.
            instructions = tomllib.loads(f"value = {instructions}")["value"]
    return instructions


def _codex_project_instructions(user_files: list[Path], folder: str) -> Any:
    """A trusted project's instructions outrank a profile. Those of any other project must not be passed on."""
    place = locate(folder)
    levels = (_first_setting(user_files, "projects", each, "trust_level") for each in (place.root, place.main_root))
    if next(filter(None, levels), None) != "trusted":
        return None
    files = [Path(each, ".codex/config.toml") for each in upwards(place.folder) if is_within(each, place.root)]
    return _first_setting([file for file in files if file not in user_files], _CODEX_INSTRUCTIONS)


def _first_setting(files: list[Path], *keys: str) -> Any:
    return next(filter(None, (_setting(file, tomllib.loads, *keys) for file in files)), None)


def _included_folder(name: str, launch: Launch, text: str) -> None:
    # Outside a code block, an @ in a memory would import a file.
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    folder = launch.file(name, f"{ticks}\n{text}{ticks}\n").parent
    launch.add(f"--include-directories={folder}")


def _qwen(launch: Launch, text: str) -> None:
    # It reads an included folder's file only under this setting, which the user's own settings can still overrule.
    name = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
    system = "/Library/Application Support/QwenCode" if sys.platform == "darwin" else "/etc/qwen-code"
    file = Path(launch.environment.get(name) or f"{system}/system-defaults.json")
    defaults = jsonc.parse_object(_text_of(file), file)
    defaults["context"] = {**defaults.get("context", {}), "loadFromIncludeDirectories": True}
    launch.environment[name] = str(launch.file("system-defaults.json", json.dumps(defaults)))
    _included_folder("QWEN.md", launch, text)


def _copilot(launch: Launch, text: str) -> None:
    name, folder = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS", launch.file("zm.instructions.md", text).parent
    launch.environment[name] = ",".join(filter(None, [launch.environment.get(name), str(folder)]))


def _pi(launch: Launch, text: str) -> None:
    # The project's file of this name is left to Pi's own trust check, which the flag bypasses.
    file = Path(launch.environment.get("PI_CODING_AGENT_DIR") or Path.home() / ".pi/agent", "APPEND_SYSTEM.md")
    _file_flag("--append-system-prompt", launch, _joined(_text_of(file), text))


def _config_layer(variable: str, launch: Launch, text: str) -> None:
    # Kilo would put a variable's value or a file's text in their place.
    file = str(launch.file(_FILE, re.sub(r"\{(?=env:|file:)", "{ ", text)))
    if not launch.environment.get(variable):
        launch.environment[variable] = str(launch.file("config.json", json.dumps({"instructions": [file]})))
        return
    inline = f"{variable}_CONTENT"
    content = jsonc.parse_object(launch.environment.get(inline, ""), Path(inline))
    launch.environment[inline] = json.dumps(content | {"instructions": [*content.get("instructions", []), file]})


def _aider(launch: Launch, text: str) -> None:
    import yaml

    # Any --read makes Aider ignore the `read` of its variable and of its config files.
    own = launch.environment.get("AIDER_READ", "")
    files = [Path(folder, ".aider.conf.yml") for folder in (".", locate(".").root, Path.home())]
    found: Any = [each.strip(" \"'") for each in own[1:-1].split(",")] if own.startswith("[") else own
    found = found or next(filter(None, (_setting(file, yaml.safe_load, "read") for file in files)), [])
    is_displaced_anyway = any(word.split("=")[0] == "--read" for word in _options(launch))
    for each in [] if is_displaced_anyway else found if isinstance(found, list) else [found]:
        launch.add("--read", each)
    _file_flag("--read", launch, text)


def _hermes(launch: Launch, text: str) -> None:
    import yaml

    name = "HERMES_EPHEMERAL_SYSTEM_PROMPT"
    file = Path(launch.environment.get("HERMES_HOME") or Path.home() / ".hermes", "config.yaml")
    own = launch.environment.get(name) or _setting(file, yaml.safe_load, "agent", "system_prompt")
    launch.environment[name] = _joined(own, text)


class Known(NamedTuple):
    strategy: Strategy
    client: str | None  # The one whose installation briefs it already.


KNOWN = {
    "aider": Known(_aider, "aider"),
    "claude": Known(_claude, "claude"),
    "codex": Known(_codex, "codex"),
    "copilot": Known(_copilot, "copilot"),
    "gemini": Known(partial(_included_folder, "GEMINI.md"), "gemini"),
    "goose": Known(partial(_file_env, "GOOSE_MOIM_MESSAGE_FILE"), None),
    "hermes": Known(_hermes, "hermes"),
    "kilo": Known(partial(_config_layer, "KILO_CONFIG"), "kilo"),
    "opencode": Known(partial(_config_layer, "OPENCODE_CONFIG"), "opencode"),
    "opencode2": Known(partial(_config_layer, "OPENCODE_CONFIG"), "opencode"),
    "pi": Known(_pi, "pi"),
    "qwen": Known(_qwen, "qwen"),
}


def strategy_for(program: str, overrides: Mapping[str, str | None]) -> Known:
    """Returns the strategy that the user's options name, or else the program's own."""
    given = {name: value for name, value in overrides.items() if value is not None}
    if len(given) > 1:
        raise InvalidInput("Give only one of --system-flag, --system-env, --file-flag and --file-env.")
    for name, value in given.items():
        if not value or (name.endswith("env") and "=" in value):
            raise InvalidInput(f"--{name.replace('_', '-')} needs a name, not {value!r}.")
        return Known(partial(_OVERRIDES[name], value), None)
    if program not in KNOWN:
        raise InvalidInput(
            f"There is no known way to give {program!r} a briefing. Name one with --system-flag, --system-env, "
            f"--file-flag or --file-env, or see `zm install`. Known: {', '.join(sorted(KNOWN))}."
        )
    return KNOWN[program]


def _options(launch: Launch) -> list[str]:
    return launch.arguments[: launch.arguments.index("--")] if "--" in launch.arguments else launch.arguments


def _taken(launch: Launch, flag: str, short_flag: str = "", *, value: str = ".*") -> str | None:
    """Takes the first use of a flag whose value matches the pattern out of the arguments, and returns that value."""
    joined = re.compile(f"(?:{flag}={f'|{short_flag}=?' if short_flag else ''})({value})", re.DOTALL)
    for at, word in enumerate(options := _options(launch)):
        if word and word in (flag, short_flag):
            if at + 1 < len(options) and re.fullmatch(value, options[at + 1], re.DOTALL):
                del launch.arguments[at]
                return launch.arguments.pop(at)
        elif found := joined.fullmatch(word):
            del launch.arguments[at]
            return found[1]
    return None


def _setting(file: Path, parse: Callable[[str], Any], *keys: str) -> Any:
    try:
        value = parse(_text_of(file))
        for key in keys:
            value = value[key]
    except Exception:  # The program itself reports a config that it cannot read.
        return None
    return value


def _text_of(file: str | Path | None) -> str:
    return read_text_file(Path(os.path.expanduser(file))).text.removeprefix("\ufeff") if file else ""


def _joined(*texts: object) -> str:
    return "\n\n".join(str(text) for text in texts if text)
