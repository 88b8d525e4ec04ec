"""Reads whether the person has trusted our hooks. Nothing here, or anywhere else, writes that trust."""

import os
import shutil
from typing import Any

from zm.base.files import read_text_file
from zm.base.formats import jsonc
from zm.base.formats.toml import parse_toml
from zm.base.json_lines_program import JsonLinesProgram
from zm.clients.client import Check, Setup
from zm.clients.marketplace import PLUGIN_ID

_REMEDY = "Start Codex, type /hooks and trust the zero-memory hooks."


def check_trust(setup: Setup) -> list[Check]:
    try:
        hooks = _as_codex_sees_them(setup)
    except (OSError, LookupError, TypeError):
        return [_from_config(setup)]
    ours = [hook for hook in hooks if setup.commands.shim[-2] in str(hook.get("command")).replace("'\"'\"'", "'")]
    if not ours:
        remedy = f"Trust {setup.project} in Codex." if setup.project else "Run `zm install codex`."
        return [Check("trust", False, "Codex finds none of our hooks", remedy)]
    inert = [hook for hook in ours if hook.get("trustStatus") not in ("trusted", "managed") or not hook.get("enabled")]
    if inert:
        return [Check("trust", False, f"{len(inert)} of our {len(ours)} hooks are untrusted or switched off", _REMEDY)]
    return [Check("trust", True, f"Codex trusts all {len(ours)} hooks")]


def _as_codex_sees_them(setup: Setup) -> list[dict[str, Any]]:
    program = shutil.which("codex")
    if program is None or not setup.home.is_dir():
        raise FileNotFoundError
    with JsonLinesProgram([program, "app-server"], {**os.environ, "CODEX_HOME": str(setup.home)}) as codex:
        codex.call("initialize", {"clientInfo": {"name": "zm-doctor", "version": "1"}})
        codex.notify("initialized")
        listing = codex.call("hooks/list", {"cwds": [str(setup.project or setup.home)]})
    return [hook for folder in listing["data"] for hook in folder["hooks"]]


def _from_config(setup: Setup) -> Check:
    """Works without the program. This shows that trust was given, but not that it still matches."""
    config = parse_toml(read_text_file(setup.home / "config.toml").text, setup.home / "config.toml")
    trusted = [key for key, state in config.get("hooks", {}).get("state", {}).items() if state.get("trusted_hash")]
    file = (setup.project / ".codex" if setup.project else setup.home) / "hooks.json"
    starts = jsonc.read_object(file).get("hooks", {}).get("SessionStart", [])
    keys = [f"{file}:session_start:{place}:" for place, group in enumerate(starts) if "zm_shims" in str(group)]
    if any(key.startswith((PLUGIN_ID,) if setup.marketplace else tuple(keys)) for key in trusted):
        return Check("trust", True, "trust is on record; `codex` could not be asked whether it still holds")
    return Check("trust", False, "no trust in our hooks is on record", _REMEDY)
