"""The briefing that opens a context window: project line, rules, hand-off, open loops, then memories."""

from collections.abc import Collection

from zm.base.text import counted
from zm.briefing.budget import Budget, Page
from zm.briefing.parts import DATA_NOTICE, Briefing, list_memories
from zm.briefing.shelf import Shelf
from zm.memory import fence
from zm.store.records import Rule

HANDOFF_SHARE = 0.35
_RULES_SHARE = 0.3
_LOOPS_SHARE = 0.2
_MEMORY_SHARE = 0.08  # Each.
_CLOSING_ROOM = 130

TOOLS_LINE = (
    "zero-memory MCP tools: recall before you decide or explore; remember decisions, conventions and gotchas "
    "as they arise; search_history for earlier conversations."
)


def compose_session_briefing(
    project_line: str, shelf: Shelf, handoff: list[str], budget: Budget, *, already_shown: Collection[str] | None = None
) -> Briefing:
    """With `already_shown`, it is an update for a window that has been briefed, and empty if there is no news."""
    is_update, shown = already_shown is not None, already_shown or ()
    page, briefing = Page(budget, reserved=_CLOSING_ROOM), Briefing()
    page.add(fence.UPDATE_MARK if is_update else fence.SESSION_MARK, project_line)
    if not is_update:
        page.add(TOOLS_LINE)
    rules_left_out = 0 if is_update else len(shelf.rules) - _list_rules(page, shelf.rules)

    page.add(fence.OPEN, DATA_NOTICE)
    lines_when_empty = len(page.lines)
    for line in handoff:
        page.add(line)
    each = max(budget.share(_MEMORY_SHARE), 120)
    loops = [loop for loop in shelf.loops if loop.id not in shown]
    memories = [memory for memory in shelf.memories if memory.id not in shown]
    loops_room = max(budget.share(_LOOPS_SHARE), each + 120) if memories else page.room
    loops_added = list_memories(
        page, briefing, "OPEN LOOPS (close_loop when done)", loops, each=each, within=loops_room
    )
    memories_added = list_memories(page, briefing, "MEMORIES", memories, each=each, within=page.room)
    if is_update:
        briefing.text = page.text(fence.CLOSE) if len(page.lines) > lines_when_empty else ""
        return briefing

    if len(page.lines) == lines_when_empty:
        page.lines[-1] = "Nothing is remembered about this project yet." if not memories and not loops else DATA_NOTICE
    left_out = [
        counted(count, *names)
        for count, names in (
            (rules_left_out, ["rule"]),
            (shelf.loop_count - loops_added, ["open loop"]),
            (shelf.memory_count - memories_added, ["memory", "memories"]),
        )
        if count > 0
    ]
    note = [f"Left out for space: {', '.join(left_out)}. Use recall or build_context."] if left_out else []
    briefing.text = page.text(*note, fence.CLOSE)
    return briefing


def _list_rules(page: Page, rules: list[Rule]) -> int:
    """Outside the fence: these are instructions. Whole or not at all, since half a rule can mean its opposite."""
    floor, added = page.room - page.budget.share(_RULES_SHARE), 0
    for rule in rules:
        line = f"- {fence.as_data(rule.text)}"
        added += page.add(*([line] if added else ["STANDING RULES", line]), within=page.room - floor)
    return added
