"""Holds a call against the rules, and words the refusal."""

from collections.abc import Iterator, Sequence

from zm.base.settings import Settings
from zm.base.text import clip, one_line, printable, storable
from zm.briefing.guard.grounds import Grounds
from zm.briefing.guard.rules import RULES
from zm.briefing.guard.script import runs_of
from zm.briefing.guard.writes import files_changed

_MOST_PATHS = 1000


def judge(settings: Settings, folder: str, command: str, edited_paths: Sequence[str]) -> str:
    for harm, setting in _harms(settings, folder, command, edited_paths):
        return (
            f"zero-memory's guard refused this call: it would {clip(one_line(printable(storable(harm))), 300)}. "
            f"Do not work around it. If it is needed, ask the user to do it, or to allow it with {setting}."
        )
    return ""


def _harms(settings: Settings, folder: str, command: str, edited_paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    grounds = Grounds(folder, settings.guard_paths)
    changed = [path for name in edited_paths[:_MOST_PATHS] if (path := grounds.edited(name))]
    for run in runs_of(command, grounds.folder, grounds.home):
        for name, rule in RULES.items():
            if name not in settings.guard_allow and (harm := rule(run, grounds)):
                yield harm, f'"{name}" in the setting guardAllow'
        changed += files_changed(run)
    for path in list(dict.fromkeys(changed))[:_MOST_PATHS]:
        if pattern := grounds.protecting(path):
            yield f"change {path}, which is protected by the pattern {pattern}", "the setting guardPaths"
