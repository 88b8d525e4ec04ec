"""The rule and the slash commands that clients get, and where the rule may go."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from zm import NAME
from zm.base.errors import InvalidInput
from zm.base.files import is_within, read_text_file, upwards
from zm.briefing.instructions import memory_first_rule
from zm.clients.client import bundled
from zm.clients.config_entries import Block, ConfigEntry, OwnFile
from zm.projects.places import locate

AGENTS_FILE = "AGENTS.md"
BLOCK_OPENING = re.compile(rf"<!-- {NAME}:begin owners:([^>\n]*)-->")
BLOCK_CLOSING = f"<!-- {NAME}:end -->"
BLOCK = re.compile(rf"{BLOCK_OPENING.pattern}.*?{BLOCK_CLOSING}[ \t]*(?:\r?\n|\Z)?", re.DOTALL)
# Pi, OpenCode, Zed or Hermes read these only where there is no AGENTS.md.
_HIDDEN_BY_AGENTS_FILE = ("AGENTS.MD", "CLAUDE.md", "CLAUDE.MD", "GEMINI.md", ".cursorrules", ".cursor/rules/*.mdc")
_SLASH_COMMANDS = ("zm-recall", "zm-remember", "zm-receipt", "zm-close")


@cache
def slash_commands() -> dict[str, str]:
    return {name: bundled(f"commands/{name}.md") for name in _SLASH_COMMANDS}


def title_of_command(text: str) -> str:
    return text.partition("\n")[0].removeprefix("# ")


def command_files(folder: Path, arguments: str = "", suffix: str = ".md") -> list[OwnFile]:
    """`arguments` is what the client replaces with the words after the command."""
    return [
        OwnFile(folder / f"{name}{suffix}", f"---\ndescription: {title_of_command(text)}\n---\n\n{text}\n{arguments}")
        for name, text in slash_commands().items()
    ]


def as_typed(prompt: str) -> str:
    """Returns the prompt with one of our slash commands as it was before the client expanded it."""
    prompt = prompt.strip()
    for name, text in slash_commands().items() if prompt.startswith("# ") else ():
        if prompt.startswith(text.strip()):
            return f"/{name} {prompt.removeprefix(text.strip()).strip()}".strip()
    return prompt


def rule_file(file: Path, header: str = "") -> OwnFile:
    return OwnFile(file, header + memory_first_rule())


def rule_block(file: Path, owner: str, hides: tuple[str, ...] = ()) -> Block:
    # A heading of the second level, since the file has a title of its own. Two names may lead to one file.
    return Block(Path(os.path.realpath(file)) if file.is_symlink() else file, owner, f"#{memory_first_rule()}", hides)


def shared_rule(
    folder: Path, owner: str, reads: Sequence[str] = (AGENTS_FILE,), otherwise: ConfigEntry | None = None
) -> list[ConfigEntry]:
    """Puts the rule in the first file that the client `reads`, or in a new AGENTS.md unless that would hide one."""
    blocks = [rule_block(folder / name, owner, _HIDDEN_BY_AGENTS_FILE if name == AGENTS_FILE else ()) for name in reads]
    others = [otherwise] if otherwise else []
    for entry in (*blocks, *others):  # It stays where it is, whatever files have come since.
        if _is_in_place(entry):
            return [entry]
    for block in blocks:
        if block.file.is_file():
            return [block]
    return others if _would_hide(folder) else [blocks[reads.index(AGENTS_FILE)]]


def owners_in(text: str) -> list[str]:
    return [owner for names in BLOCK_OPENING.findall(text) for owner in names.replace(",", " ").split()]


def is_only_block(file: Path) -> bool:
    with suppress(InvalidInput):
        text = read_text_file(file).text
        return bool(owners_in(text)) and not BLOCK.sub("", text).strip()
    return False


def users_rules(folder: Path, patterns: Sequence[str]) -> list[Path]:
    """Returns the rule files that match, without those that were made for us."""
    found = [file for pattern in patterns for file in sorted(folder.glob(pattern))]
    return [file for file in found if not file.name.startswith(NAME) and not is_only_block(file)]


def _is_in_place(entry: ConfigEntry) -> bool:
    with suppress(InvalidInput):
        if isinstance(entry, Block):
            return entry.file.is_file() and entry.owner in owners_in(read_text_file(entry.file).text)
    return isinstance(entry, OwnFile) and entry.file.is_file()


def _would_hide(folder: Path) -> bool:
    root = locate(str(folder)).root
    above = [each for each in upwards(os.path.realpath(folder)) if is_within(each, root)]
    return any(users_rules(Path(each), _HIDDEN_BY_AGENTS_FILE) for each in above)
