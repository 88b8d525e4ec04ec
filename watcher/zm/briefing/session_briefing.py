"""The briefing that opens a context window: project line, rules, hand-off, commands, open loops, then memories."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from zm.base.text import counted
from zm.briefing.budget import Budget, Page
from zm.briefing.candidates import BriefingCandidates
from zm.briefing.parts import DATA_NOTICE, Briefing, list_memories, rule_line
from zm.memory import fence
from zm.store.records import Memory, Rule, origin_of

_RULES_SHARE = 0.3
_COMMANDS_SHARE = 0.2
_LOOPS_SHARE = 0.2
_MEMORY_SHARE = 0.08  # Each.
_PINNED_SHARE = 0.6
_FILLED_BY_IMPORTS = 6000  # A notes file can be of any length, and its client may have read it already.
_MOST_SKIPPED = 3
_CLOSING_ROOM = 130
_LINE_OVERHEAD = 100  # A memory's labels and id.

TOOLS_LINE = (
    "zero-memory MCP tools: recall before you decide or explore; remember decisions, habits and gotchas "
    "as they arise; find_sessions and search_history for earlier conversations."
)


class Caps(NamedTuple):
    """The most room for each section. None is its usual share, and 0 switches it off."""

    rules: int | None = None
    loops: int | None = None
    memories: int | None = None


def compose_session_briefing(
    project_line: str,
    candidates: BriefingCandidates,
    handoff: list[str],
    budget: Budget,
    caps: Caps,
    *,
    commands: Sequence[str] = (),
    already_shown: Collection[str] | None = None,
) -> Briefing:
    """With `already_shown`, it is an update for a window that has been briefed, and empty if there is no news."""
    is_update, shown = already_shown is not None, already_shown or ()
    rules = [rule for rule in candidates.rules if rule.memory_id not in shown and (caps.rules != 0 or rule.pinned)]
    candidates = candidates.without(shown) if shown else candidates
    pinned, loops, memories = candidates.pinned, candidates.loops, candidates.memories
    each = max(budget.share(_MEMORY_SHARE), 120)
    briefing = Briefing()
    pinned_page = _pinned_page(briefing, pinned, budget, each)
    opening = (fence.OPEN, DATA_NOTICE)
    held_back = budget.size - pinned_page.room + sum(budget.measure(line) + 1 for line in opening)

    page = Page(budget, reserved=_CLOSING_ROOM + held_back)
    page.lines.append(fence.UPDATE_MARK if is_update else fence.SESSION_MARK)
    page.lines.append(project_line)
    page.room -= budget.measure(page.text()) + 1
    if not is_update:
        page.add(TOOLS_LINE)
    _list_rules(page, briefing, rules, budget.share(_RULES_SHARE) if caps.rules is None else caps.rules)
    page.lines += opening
    for line in candidates.skipped[:_MOST_SKIPPED] if not is_update else ():
        page.add(fence.as_data(line), within=budget.share(0.2))
    has_handoff = bool(handoff) and page.add(handoff[0])
    for line in handoff[1:] if has_handoff else ():
        page.add(line)
    page.add(*commands, within=budget.share(_COMMANDS_SHARE))
    usual_loops_room = max(budget.share(_LOOPS_SHARE), each + 120) if memories else page.room
    loops_room = usual_loops_room if caps.loops is None else caps.loops
    loops_added = list_memories(
        page, briefing, "OPEN LOOPS (close_loop when done)", loops, each=each, within=loops_room
    )
    page.lines += pinned_page.lines
    memories_room = page.room if caps.memories is None else caps.memories
    own, imported, floor = list[Memory](), list[Memory](), page.room - memories_room
    for memory in memories:
        (imported if origin_of(memory) == "imported" else own).append(memory)
    own_added = list_memories(page, briefing, "MEMORIES", own, each=each, within=memories_room)
    floor = max(floor, budget.size - _FILLED_BY_IMPORTS) if caps.memories is None else floor
    heading = "FROM NOTES that were imported" if own_added else "MEMORIES"
    imports_added = list_memories(page, briefing, heading, imported, each=each, within=page.room - floor)
    memories_added = own_added + imports_added

    for reason, ids in (
        ("A standing rule.", briefing.rule_ids),
        ("Pinned.", [memory.id for memory in pinned]),
        ("An open loop.", [memory.id for memory in loops[:loops_added]]),
        ("Among the newest and most used.", [memory.id for memory in own[:own_added] + imported[:imports_added]]),
        ("Said in several sessions.", [memory.id for memory in own[:own_added] if memory.said_in > 1]),
    ):
        briefing.reasons |= dict.fromkeys(ids, reason)
    if is_update:
        briefing.text = page.text(fence.CLOSE) if has_handoff or briefing.shown_ids else ""
        return briefing
    if not (
        handoff
        or commands
        or candidates.pinned
        or candidates.loop_count
        or candidates.memory_count
        or candidates.skipped
    ):
        page.lines[-1] = "Nothing is remembered about this project yet."
    pinned_left_out = len(pinned) - max(len(pinned_page.lines) - 1, 0)
    left_out = _left_out(
        len(rules) - len(briefing.rule_ids),
        candidates.loop_count - loops_added if caps.loops != 0 else 0,
        pinned_left_out + (candidates.memory_count - memories_added if caps.memories != 0 else 0),
    )
    briefing.text = page.text(*left_out, fence.CLOSE)
    return briefing


def _pinned_page(briefing: Briefing, pinned: list[Memory], budget: Budget, each: int) -> Page:
    """The room for pinned memories is set aside first. The more there are, the shorter each gets."""
    page, room = Page(budget), min(budget.share(_PINNED_SHARE), budget.size - 500)
    each = max(min(each * 2, room // max(len(pinned), 1) - _LINE_OVERHEAD), 40)
    list_memories(page, briefing, "PINNED", pinned, each=each, within=room)
    return page


def _list_rules(page: Page, briefing: Briefing, rules: list[Rule], room: int) -> None:
    """Rules are instructions, so they go outside the fence. None is cut, since half a rule can mean its opposite."""
    floor = page.room - room
    for rule in rules:
        lines = [rule_line(rule)] if briefing.rule_ids else ["STANDING RULES", rule_line(rule)]
        if page.add(*lines, within=None if rule.pinned else page.room - floor):
            briefing.rule_ids.append(rule.memory_id)


def _left_out(rules: int, loops: int, memories: int) -> list[str]:
    counts = ((rules, "rule", ""), (loops, "open loop", ""), (memories, "memory", "memories"))
    parts = [counted(*count) for count in counts if count[0] > 0]
    return [f"Left out for space: {', '.join(parts)}. Use recall or build_context."] if parts else []
