import pytest
from hypothesis import given
from hypothesis import strategies as st

from zm.store.quotations import Quotations, fingerprints_of

LEAVE = "Dana Quokka is on sick leave until March."
LONG = "the quokka account moves to the northern branch once the auditors have signed the second report in spring"


def cut(erased, text):
    return Quotations(fingerprints_of(erased)).cut_from(text)


@pytest.mark.parametrize(
    ("erased", "text", "left"),
    [
        (LEAVE, f"Noted: {LEAVE} Anything else?", "Noted: [ERASED]. Anything else?"),
        (LEAVE, "so DANA  quokka is on\n  sick-leave until march, right", "so [ERASED], right"),
        (LEAVE, "**Dana Quokka** is on `sick leave` until March!", "**[ERASED]!"),
        (LEAVE, r'"a\nDana Quokka is on sick\nleave until March"', r'"a\n[ERASED]"'),
        (LEAVE, f"{LEAVE} {LEAVE} And {LEAVE}", "[ERASED]. And [ERASED]."),
        (f"Staffing: {LEAVE} Ask Bob.", f"I know that {LEAVE}", "I know that [ERASED]."),
        ("Zoë's café closes in März.", "ZOE\u0308’S CAFÉ closes in märz", "[ERASED]"),
        ("田中さんは三月まで病気休暇です。", "了解、田中さんは三月まで病気休暇です。次は", "了解、[ERASED]。次は"),
        (LONG, f"see: {LONG[:70]}…", "see: [ERASED]"),
        pytest.param("so " * 100_000, "so " * 100_001, "[ERASED] ", id="long and repetitive"),
        ("Use tabs.", 'zm remember "use tabs"', 'zm remember "[ERASED]"'),
    ],
)
def test_a_quotation_is_cut_out_in_any_form(erased, text, left):
    assert cut(erased, text) == left


@pytest.mark.parametrize(
    ("erased", "text"),
    [
        (LEAVE, "Dana Quokka is on holiday until March."),
        (LEAVE, "Dana Quokka is on sick leave until Marchbanks returns."),
        ("Use tabs.", "Makefiles use tabs for recipes."),
        ("Yes.", "Yes."),
        ("The ledger is in cents. Run the tests now.", "Please run the tests now and report."),
    ],
)
def test_other_text_stays(erased, text):
    assert cut(erased, text) == text


WORDS = st.lists(st.text("abcdéß日", min_size=4, max_size=8), min_size=3, max_size=30)


@given(WORDS, st.sampled_from([" ", "  ", "\n", ", ", " - "]), st.text("xyz .\n"), st.text("xyz .\n"))
def test_exactly_the_quotation_goes_and_no_word_is_kept_to_find_it(words, gap, before, after):
    erased = " ".join(words)
    assert cut(erased, f"{before} {gap.join(words).upper()} {after}") == f"{before} [ERASED] {after}"
    assert all(each.isascii() and len(each.split()) == 4 for each in fingerprints_of(erased))
