"""MEMORY_FILE and MEMORY_NUDGE, which users bring from other memory tools, as our own variables."""

from collections.abc import Mapping

_LONGEST_NUDGE = 500


def translated(variables: Mapping[str, str]) -> dict[str, str]:
    ours = {}
    if name := variables.get("MEMORY_FILE", "").strip():
        ours["ZM_MEMORY_FILE"] = name
    if nudge := variables.get("MEMORY_NUDGE", "").strip():
        ours |= {"ZM_REMINDERS": "every-turn", "ZM_REMINDER_TEXT": nudge[:_LONGEST_NUDGE]}
    return ours
