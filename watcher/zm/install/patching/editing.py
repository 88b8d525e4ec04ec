"""Gives a file's text with our entries in it, or without them."""

import difflib
import hashlib
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from zm import NAME
from zm.base.formats import jsonc
from zm.base.formats.json_patch import patch_json
from zm.base.formats.toml import parse_toml
from zm.base.redaction import redact
from zm.base.text import newline_of
from zm.clients.client import YAML_FILES
from zm.clients.config_entries import Block, BriefingFile, ConfigEntry, Line, OwnFile, Setting
from zm.install.patching import marked_block, merge
from zm.install.patching.toml_patch import patch_toml
from zm.install.patching.yaml_patch import parse_yaml, patch_yaml
from zm.install.record import Residue

_MENTION = re.compile(f"{NAME}|zm_shims|zm-local")
_LONGEST_COMPARED = 20_000
_LONGEST_RESIDUE = 200


def parse(text: str, file: Path) -> merge.Config:
    parser = {".toml": parse_toml, ".yaml": parse_yaml, ".yml": parse_yaml}.get(file.suffix, jsonc.parse_object)
    return parser(text, file)


def with_entries(text: str, entries: Sequence[ConfigEntry]) -> str:
    for entry in entries:
        if isinstance(entry, OwnFile):
            text = entry.text
        elif isinstance(entry, BriefingFile):
            text = text if text.startswith(entry.header) else entry.header
        elif isinstance(entry, Line):
            newline = newline_of(text)
            if entry.text not in text.splitlines():
                text += ("" if text[-1:] in ("", "\n") else newline) + entry.text + newline
        elif isinstance(entry, Block):
            text = marked_block.with_owner(text, entry)
        elif isinstance(entry, Setting):
            before, config = parse(text, entry.file), parse(text, entry.file)
            merge.add(config, entry)
            text = _patched(text, before, config, entry.file)
    return text


def without_entries(text: str, entries: Sequence[ConfigEntry], there_before: Collection[str]) -> str:
    for entry in reversed(entries):
        if isinstance(entry, OwnFile | BriefingFile):
            text = ""
        elif isinstance(entry, Line):
            text = re.sub(rf"(?m)^{re.escape(entry.text)}\r?(?:\n|\Z)", "", text)
        elif isinstance(entry, Block):
            text = marked_block.without_owner(text, entry)
        elif isinstance(entry, Setting) and _MENTION.search(text):  # Otherwise it need not even be valid.
            before, config = parse(text, entry.file), parse(text, entry.file)
            merge.remove(config, entry, there_before)
            text = _patched(text, before, config, entry.file)
    return text


def places_in(text: str, entries: Sequence[ConfigEntry]) -> list[str]:
    settings = [entry for entry in entries if isinstance(entry, Setting)]
    return [place for entry in settings for place in merge.places_of(parse(text, entry.file), entry)]


def residue_between(reverted: str, original: str) -> Residue | None:
    """Returns what taking our entries out would not put back, such as `null` for an empty table."""
    if reverted == original:
        return None
    start = _common_length(reverted, original)
    from_end = _common_length(reverted[start:][::-1], original[start:][::-1])
    left, wanted = reverted[start : len(reverted) - from_end], original[start : len(original) - from_end]
    if len(left) > _LONGEST_COMPARED:
        return None
    # By words, so that a secret is either whole, and then recognised, or not in it.
    old, new = (re.findall(r"[^\s{}\[\],:]+|.", each, re.DOTALL) for each in (left, wanted))
    edits = [
        (start + len("".join(old[:begin])), start + len("".join(old[:end])), "".join(new[new_begin:new_end]))
        for kind, begin, end, new_begin, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes()
        if kind != "equal"
    ]
    kept = "".join(text for _, _, text in edits)
    return Residue(_digest(reverted), edits) if len(kept) <= _LONGEST_RESIDUE and redact(kept) == kept else None


def restored(text: str, residue: Residue | None) -> str:
    """Applies the residue, but only if nobody has changed the file since."""
    if residue and residue.digest == _digest(text):
        for start, end, original in reversed(residue.edits):
            text = text[:start] + original + text[end:]
    return text


def _common_length(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(one), len(other)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _patched(text: str, before: merge.Config, config: merge.Config, file: Path) -> str:
    if repr(config) == repr(before):
        return text
    if file.suffix == ".toml":
        return patch_toml(text, config, file)
    return patch_yaml(text, config, file) if file.suffix in YAML_FILES else patch_json(text, config)
