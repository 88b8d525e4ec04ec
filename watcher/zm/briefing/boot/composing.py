"""The briefing for programs without hooks: what goes into it, and the manifest that says how that went."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from zm.base.text import counted
from zm.briefing.boot.limits import Limits
from zm.briefing.budget import Budget, Page, utf8_bytes
from zm.briefing.parts import DATA_NOTICE, Briefing, list_memories, project_line, rule_line
from zm.memory import fence
from zm.memory.kinds import LOOP_KINDS
from zm.store.records import EVERYWHERE, Memory, Project, Rule

Status = Literal["ok", "info", "warn"]

HIDDEN = "[hidden]"
_TRIED_AFTER_A_MISS = 20


@dataclass(frozen=True)
class Manifest:
    """What the caller knows of its store. None is unknown."""

    store: str
    schema: int | None
    search: str
    project: Project | None
    latency_ms: int = 0
    problems: tuple[str, ...] = ()  # What was skipped, each in a sentence.


@dataclass(frozen=True)
class Boot:
    """A briefing that has nothing to give holds only its manifest, its status and a note that says why."""

    manifest: Manifest
    status: Status
    note: str
    text: str = ""
    memories: Sequence[Memory] = ()
    rules: Sequence[Rule] = ()
    handoff: Sequence[str] = ()
    left_out: int = 0
    limits: Limits = field(default_factory=Limits)
    is_switched_off: bool = False


def compose_boot(
    manifest: Manifest,
    memories: Sequence[Memory],
    rules: Sequence[Rule],
    limits: Limits,
    *,
    total: int | None = None,
    handoff: Sequence[str] = (),
    hides_text: bool = False,
) -> Boot:
    """`memories` are those that the project may see, best first; `total` counts them if they are not all given."""
    homes = {each.project_id for each in memories} | {each.project_id for each in rules}
    is_own = bool(handoff or homes - {EVERYWHERE})
    promoted = {rule.memory_id for rule in rules}
    listed = [memory for memory in memories if memory.id not in promoted]
    offered = len(rules) + (len(listed) if total is None else total)
    if not (offered or handoff):
        return Boot(manifest, "info", "nothing is remembered about this project yet")
    if hides_text:
        listed, handoff = [replace(each, content=HIDDEN) for each in listed], ()
        rules = [replace(rule, text=HIDDEN, applies_when=None) for rule in rules]
    pinned, others = _within_limit(listed, limits.memories)
    lines = [tuple(handoff)] if handoff else []
    layout = _Layout(Boot(manifest, "ok" if is_own else "info", "", limits=limits), offered)
    boot = layout.fitting([*rules, *pinned, *lines, *others])
    loaded = counted(len(boot.memories), "memory", "memories")
    parts = [
        f"loaded {loaded}" if is_own else f"nothing of its own yet; loaded {loaded} from personal and core",
        f", {counted(len(boot.rules), 'rule')}" if boot.rules else "",
        ", a hand-off" if boot.handoff else "",
        f"; {boot.left_out:,} left out" if boot.left_out else "",
        "; text hidden" if hides_text else "",
    ]
    return replace(boot, note="".join(parts))


def _within_limit(memories: Sequence[Memory], limit: int) -> tuple[list[Memory], list[Memory]]:
    """Returns the pinned memories and the others, of which every third is an open loop while there are both."""
    pinned = [each for each in memories if each.pinned][:limit]
    loops = [each for each in memories if not each.pinned and each.kind in LOOP_KINDS]
    rest = [each for each in memories if not each.pinned and each.kind not in LOOP_KINDS]
    places = [(index * 2 + 0.5, each) for index, each in enumerate(loops)] + list(enumerate(rest))
    return pinned, [each for _, each in sorted(places, key=lambda place: place[0])][: limit - len(pinned)]


_Item = Rule | Memory | tuple[str, ...]


@dataclass(frozen=True)
class _Layout:
    empty: Boot
    offered: int

    def fitting(self, items: list[_Item]) -> Boot:
        """An item that is too large does not keep out the smaller ones after it."""
        count = bisect_right(range(1, len(items) + 1), False, key=lambda count: not self._fits(items[:count]))
        kept = items[:count]
        for item in items[count:][:_TRIED_AFTER_A_MISS]:
            if self._fits([*kept, item]):
                kept.append(item)
        return self._laid_out(kept)

    def _fits(self, items: list[_Item]) -> bool:
        return utf8_bytes(self._laid_out(items).text) < self.empty.limits.budget.size

    def _laid_out(self, items: list[_Item]) -> Boot:
        rules = [each for each in items if isinstance(each, Rule)]
        memories = [each for each in items if isinstance(each, Memory)]
        handoff = [line for each in items if isinstance(each, tuple) for line in each]
        left_out = self.offered - len(rules) - len(memories)
        page, briefing = Page(Budget(1 << 40, utf8_bytes)), Briefing()
        project = self.empty.manifest.project
        page.add(fence.SESSION_MARK, *([project_line(project, None)] if project else []))
        page.add(*(["STANDING RULES", *map(rule_line, rules)] if rules else []), fence.OPEN, DATA_NOTICE, *handoff)
        for heading in ("PINNED", "OPEN LOOPS", "MEMORIES"):
            section = [each for each in memories if _heading_of(each) == heading]
            list_memories(page, briefing, heading, section, each=self.empty.limits.memory_size, within=page.room)
        if left_out:
            page.add(f"Left out for space: {left_out:,}.")
        text = page.text(fence.CLOSE) if items else ""
        return replace(self.empty, text=text, memories=memories, rules=rules, handoff=handoff, left_out=left_out)


def _heading_of(memory: Memory) -> str:
    return "PINNED" if memory.pinned else "OPEN LOOPS" if memory.kind in LOOP_KINDS else "MEMORIES"
