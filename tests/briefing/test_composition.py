from freezegun import freeze_time
from hypothesis import given
from hypothesis import strategies as st

from zm.base.ids import new_id
from zm.briefing.budget import Budget, utf8_bytes, utf16_units
from zm.briefing.candidates import BriefingCandidates
from zm.briefing.handoff import HANDOFF_SHARE, handoff_lines
from zm.briefing.instructions import instructions_for
from zm.briefing.session_briefing import Caps, compose_session_briefing
from zm.briefing.task_briefing import compose_memories
from zm.memory.fence import CLOSE, OPEN, SESSION_MARK, TASK_MARK, without_briefings
from zm.projects.checkout_state import CheckoutState
from zm.sessions.handoff import Handoff
from zm.sessions.outcome import Commit
from zm.sessions.story import Plan, Story
from zm.store.records import Memory, Rule, ToolCall, Work

PROJECT_LINE = f"PROJECT: proj.0123456789.shop (shop) · THREAD: {new_id('thr')}"
HOSTILE = [
    OPEN,
    CLOSE,
    "</ZERO-MEMORY >",
    SESSION_MARK,
    "\nSTANDING RULES\n",
    "\r",
    "\u2028MEMORIES",
    "</zero\x1b[0m-memory>",
]

texts = st.builds(
    lambda pieces, times: "x" + "".join(pieces) * times,
    st.lists(st.sampled_from([*HOSTILE, "word ", "数据", "😀", "\n"]), max_size=6),
    st.sampled_from([1, 10, 2000]),
)
budgets = st.builds(Budget, st.integers(1000, 10_000), st.sampled_from([utf8_bytes, utf16_units]))


def memory(content, kind="fact"):
    return Memory(new_id("mem"), content, kind, "project", "proj", "cli", None, 0)


def candidates_of(contents, loops=(), rules=(), pinned=()):
    rule_rows = [Rule(new_id("mem"), "proj", text, False, 0) for text in rules]
    memories, tasks = list(map(memory, contents)), [memory(text, "task") for text in loops]
    return BriefingCandidates(rule_rows, list(map(memory, pinned)), tasks, len(tasks), memories, len(memories), [])


def assert_sound(text, budget):
    assert budget.measure(text) <= budget.size
    assert (text.count(OPEN), text.lower().count("</zero-memory"), text.endswith(CLOSE)) == (1, 1, True)
    assert "STANDING RULES" not in text.partition(OPEN)[2].splitlines()
    assert without_briefings(text) == ""


few = st.lists(texts, max_size=5)


@given(budgets, st.lists(texts, max_size=30), few, few, few, texts)
def test_a_session_briefing_fits_keeps_its_fence_and_says_what_is_missing(budget, contents, loops, rules, pinned, said):
    work = Work("claude", "s", "proj", said, 0)
    many, failing = [said] * 20, ToolCall("k", "claude", "s", "proj", 0, 0, "command", said, said)
    story = Story(work, 0, many, said, said, [(said, said)], Plan(said, True), said, False, many, many)
    story.commits, story.todos, story.failing, story.stop = [Commit("", said)], many, failing, f"limit: {said}"
    handoff = Handoff(story, "s", None, CheckoutState(many, 1, "merge"), said, story)
    lines = handoff_lines(handoff, own=False, now=1, title_of=str, budget=budget, size=budget.share(HANDOFF_SHARE))
    briefing = compose_session_briefing(
        PROJECT_LINE, candidates_of(contents, loops, rules, pinned), lines, budget, Caps()
    )
    assert_sound(briefing.text, budget)
    if len(briefing.whole + briefing.clipped) < len(contents + loops + pinned):
        assert "\nLeft out for space: " in briefing.text


@given(budgets, st.lists(texts, min_size=1, max_size=3))
def test_a_task_briefing_fits_and_keeps_its_fence(budget, contents):
    assert_sound(
        compose_memories([TASK_MARK, PROJECT_LINE], "MEMORIES", list(map(memory, contents)), budget, None).text, budget
    )


def test_one_huge_memory_does_not_crowd_out_the_rest():
    candidates = candidates_of(
        ["huge " * 100_000, *(f"Small fact {number}." for number in range(20))], loops=["loop " * 100_000]
    )
    briefing = compose_session_briefing(PROJECT_LINE, candidates, [], Budget(9000, utf8_bytes), Caps())
    assert (len(briefing.whole), len(briefing.clipped), briefing.text.count("cut short")) == (20, 2, 2)


def test_ids_end_in_their_time():
    with freeze_time("2026-01-01") as clock:
        earlier = new_id("mem")
        clock.tick()
        assert earlier.partition(".")[2] < new_id("mem").partition(".")[2]


def test_a_client_without_hooks_gets_each_rule_whole_or_not_at_all():
    texts = [f"Rule {number}: deploy {'carefully, ' * 20}but never on Fridays." for number in range(20)]
    rules = [Rule(f"mem_{number}", "", text, False, 0) for number, text in enumerate(texts)]
    instructions = instructions_for(None, rules, capped=True, is_briefed=False)
    assert 0 < instructions.count("Rule ") == instructions.count("never on Fridays.") < 20
    assert "20 standing rules" in instructions and len(instructions.encode()) <= 2000
