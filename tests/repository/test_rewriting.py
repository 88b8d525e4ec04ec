"""Amending a hand-written memory file changes what was amended, and no other byte."""

from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from zm.base.errors import InvalidInput
from zm.memory.drafts import Draft, memory_from
from zm.memory.repository.entry import key_of, parse_entry
from zm.memory.repository.rewriting import rewritten

FILE = """
<!-- SPDX-License-Identifier: MIT -->

---
# Ask billing first
Kind: decision   # for now
owner: 'billing-team'
reviewers: {lead: ana, kind: strict}
---


Prices are
integer cents.

"""


def amended(raw, **changes):
    entry = parse_entry(raw)
    memory = memory_from(Draft(entry.content, "cli", "proj.a", entry.kind, "team", paths=entry.paths, cues=entry.cues))
    return rewritten(raw, replace(memory, **changes))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("bom", "encoding"), [("", "utf-8"), *(("\ufeff", f"utf-{n}") for n in (8, "16-le", "16-be"))])
def test_the_rest_of_a_file_stays_however_it_was_saved(line_end, bom, encoding):
    def saved(text):
        return (bom + text.replace("\n", line_end)).encode(encoding)

    assert amended(saved(FILE)) == saved(FILE)
    assert amended(saved(FILE), kind="gotcha") == saved(FILE.replace("decision", "gotcha"))
    assert amended(saved(FILE), content="Prices are\ndécimal.") == saved(FILE.replace("integer cents", "décimal"))
    assert amended(saved(FILE), paths=("src",)) == saved(FILE.replace("strict}\n", "strict}\npaths: [src]\n"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("paths: src # ours\n", "paths: [a, b] # ours\n"),
        ("paths:\nowner: x\n", "paths: [a, b]\nowner: x\n"),
        ("paths: # none yet\n", "paths: [a, b] # none yet\n"),
        ("paths:\n  - 'c #1' # old\n  - d\n# next\nowner: x\n", "# old\npaths: [a, b]\n# next\nowner: x\n"),
        ("paths:\n- c\n- d # last\n", "paths: [a, b] # last\n"),
        ("paths: [c, # one\n  d]\n", "# one\npaths: [a, b]\n"),
        ("paths: >\n  c\n\nowner: x\n", "paths: [a, b]\n\nowner: x\n"),
        ("usual: &usual [c]\npaths: *usual\n", "usual: &usual [c]\npaths: [a, b]\n"),
        ("  owner: é😀\n", "  owner: é😀\n  paths: [a, b]\n"),
        ("{owner: x}\n", "{paths: [a, b], owner: x}\n"),
        ("# nothing yet\n", "# nothing yet\npaths: [a, b]\n"),
        ("", "paths: [a, b]\n"),
    ],
)
def test_a_field_is_changed_in_any_style_and_comments_stay(before, after):
    assert amended(f"---\n{before}---\nText".encode(), paths=("a", "b")) == f"---\n{after}---\nText".encode()


def test_front_matter_is_added_only_when_it_is_needed():
    assert amended(b"<!-- ours -->\nText\n", content="New") == b"<!-- ours -->\nNew\n"
    assert amended(b"<!-- ours -->\nText\n", kind="task") == b"<!-- ours -->\n---\nkind: task\n---\n\nText\n"
    assert amended(b"Text", content="--- New") == b"---\nkind: fact\n---\n\n--- New"


def test_a_secret_in_the_text_is_not_overwritten_by_a_change_of_kind():
    text = "Push with ghp_" + "a1B2" * 9
    assert amended(text.encode(), kind="gotcha").endswith(text.encode())


def test_a_change_that_would_reach_another_field_is_refused():
    with pytest.raises(InvalidInput, match="edit the file yourself"):
        amended(b"---\npaths: &usual [c]\nwatched: *usual\n---\nText", paths=("a",))


PIECES = ["---", "\n", " ", "kind: task", "cues:", "- x", "é", "'", "# c", "[", "]", "<!--", "-->", ": ", ","]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join)


@given(TEXTS, TEXTS, TEXTS)
def test_any_readable_file_says_the_amendment_or_is_refused(front_matter, content, cue):
    assume(content.strip())
    memory = memory_from(Draft(content, "cli", "proj.a", "gotcha", "team", cues=[cue]))
    with suppress(InvalidInput):
        entry = parse_entry(rewritten(f"---\n{front_matter}\n---\nText".encode(), memory))
        assert (key_of(entry), entry.kind) == (key_of(memory), "gotcha")
