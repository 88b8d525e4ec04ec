"""How each program takes a briefing at launch. Where that would displace the user's own instructions, both go."""

import json
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from zm.base import jsonc
from zm.base.errors import InvalidInput
from zm.base.files import read_text_file
from zm.cli.launching import Launch
from zm.memory.places import locate

Strategy = Callable[[Launch, str], None]

_FILE = "zero-memory.md"


def _system_flag(flag: str, launch: Launch, text: str) -> None:
    launch.add(flag, text)


def _system_env(name: str, launch: Launch, text: str) -> None:
    launch.environment[name] = _joined(launch.environment.get(name), text)


def _file_flag(flag: str, launch: Launch, text: str) -> None:
    launch.add(flag, launch.file(_FILE, text))


def _file_env(name: str, launch: Launch, text: str) -> None:
    launch.environment[name] = str(launch.file(_FILE, _joined(_text_of(launch.environment.get(name)), text)))


_OVERRIDES = {"system_flag": _system_flag, "system_env": _system_env, "file_flag": _file_flag, "file_env": _file_env}


def chosen_by(options: Mapping[str, str | None]) -> Strategy | None:
    given = {name: value for name, value in options.items() if value is not None}
    if len(given) > 1:
        raise InvalidInput("Give only one of --system-flag, --system-env, --file-flag and --file-env.")
    for name, value in given.items():
        if not value or (name.endswith("env") and "=" in value):
            raise InvalidInput(f"--{name.replace('_', '-')} needs a name, not {value!r}.")
        return partial(_OVERRIDES[name], value)
    return None


def _claude(launch: Launch, text: str) -> None:
    file = _taken(launch, "--append-system-prompt-file")
    if file and not os.path.exists(os.path.expanduser(file)):
        raise InvalidInput(f"--append-system-prompt-file: {file} does not exist.")
    own = _taken(launch, "--append-system-prompt"), _text_of(file)
    _file_flag("--append-system-prompt-file", launch, _joined(*own, text))


def _codex(launch: Launch, text: str) -> None:
    import tomllib

    file = Path(launch.environment.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
    own = _setting(file, tomllib.loads, "developer_instructions")
    # Codex drops the -c options before a subcommand if there are any after it.
    options, at = _options(launch), 0
    for index, word in enumerate(options):
        if found := re.fullmatch(r"(?:-c|--config)=?(.*)", word, re.DOTALL):
            at = min(index + (1 if found[1] else 2), len(options))  # Of two values for one key, the last counts.
            key, _, value = (found[1] or options[at - 1]).partition("=")
            if key.strip() == "developer_instructions":
                try:
                    own = tomllib.loads(f"value = {value}")["value"]
                except tomllib.TOMLDecodeError:  # Codex then takes it as it stands.
                    own = value
    launch.arguments[at:at] = ["-c", f"developer_instructions={json.dumps(_joined(own, text), ensure_ascii=False)}"]


def _gemini(launch: Launch, text: str) -> None:
    # Outside a code block, an @ in a memory would import a file.
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    folder = launch.file("GEMINI.md", f"{ticks}\n{text}{ticks}\n").parent
    launch.add(f"--include-directories={folder}")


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
    "gemini": Known(_gemini, "gemini"),
    "goose": Known(partial(_file_env, "GOOSE_MOIM_MESSAGE_FILE"), None),
    "hermes": Known(_hermes, "hermes"),
    "kilo": Known(partial(_config_layer, "KILO_CONFIG"), "kilo"),
    "opencode": Known(partial(_config_layer, "OPENCODE_CONFIG"), "opencode"),
    "opencode2": Known(partial(_config_layer, "OPENCODE_CONFIG"), "opencode"),
    "pi": Known(_pi, "pi"),
}


def _options(launch: Launch) -> list[str]:
    return launch.arguments[: launch.arguments.index("--")] if "--" in launch.arguments else launch.arguments


def _taken(launch: Launch, flag: str) -> str | None:
    """Its value, once both are out of the arguments."""
    for at, word in enumerate(options := _options(launch)):
        if word.startswith(f"{flag}="):
            return launch.arguments.pop(at).partition("=")[2]
        if word == flag and at + 1 < len(options):
            del launch.arguments[at]
            return launch.arguments.pop(at)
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
