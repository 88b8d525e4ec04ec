"""Aider, which has neither MCP nor hooks. Its config reads a file that the daemon keeps up to date."""

import re
from pathlib import Path

from zm import NAME
from zm.base.files import read_text_file
from zm.capture.mirror import no_transcripts
from zm.clients.client import YAML_FILES, Client, Setup, unheard
from zm.clients.config_entries import BriefingFile, ConfigEntry, ListItem
from zm.sessions.events import Profile

_CONFIG = ".aider.conf.yml"
_HEADER = f"<!-- Written by {NAME}; edits are overwritten. Aider has none of the tools that are named below. -->\n\n"
_READ = re.compile(r"^\ufeff?read *:", re.MULTILINE)


def _config_file(setup: Setup, project: Path) -> Path:
    return setup.config_file or project / _CONFIG


def _config(setup: Setup) -> list[ConfigEntry]:
    if setup.project is None:
        return []
    briefing = setup.project / f".aider.{NAME}.md"
    return [
        BriefingFile(briefing, _HEADER),
        ListItem(_config_file(setup, setup.project), ("read",), str(briefing), may_be_text=True),
    ]


def _objection(setup: Setup) -> str | None:
    own, general = _config_file(setup, setup.project or setup.user_home), setup.user_home / _CONFIG
    if own.resolve() == general.resolve():
        return f"{general} would give this project's memories to every other. Run this in a project."
    if _READ.search(read_text_file(general).text) and not _READ.search(read_text_file(own).text):
        return f"A read list in {own} would hide the one in {general}. Copy that one into it first, or use `zm wrap`."
    return None


CLIENT = Client(
    profile=Profile("aider", "Aider", unheard()),
    tested="0.86.2, run outside CI",
    limits=(
        "It has no MCP, so it cannot save or search. It is installed in one project at a time.",
        "Its briefing is `.aider.zero-memory.md`, which the daemon renews and git is told to leave out.",
    ),
    default_home=".aider",
    programs=("aider",),
    only_in_projects=True,
    config_suffixes=YAML_FILES,
    objection=_objection,
    transcripts=no_transcripts("aider"),
    config=_config,
    left_for_user=lambda setup: (f"Start Aider in {setup.project}. Save memories with `zm remember`.",),
)
