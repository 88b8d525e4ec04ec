"""What a `find` command would find, and what it would do with that."""

import os
import re
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from zm.base.shell.syntax import UNKNOWN
from zm.guard.runs import Run

# A test and the word after it.
_FILTER = re.compile(
    r"-(i?l?name|i?path|i?regex|i?wholename|empty|newer\w*|[acm](time|min)|size|user|perm|xtype) (?!\*$)|-type l"
)
_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


class Search(NamedTuple):
    roots: list[str]
    is_filtered: bool
    found: list[str]  # Patterns that stand for what it finds, as if that lay directly in the roots.
    commands: list[list[str]]  # What it runs on each.
    has_delete_action: bool

    @classmethod
    def of(cls, run: Run) -> "Search":
        words = list(dropwhile(lambda word: word in ("-H", "-L", "-P", "-E", "-x"), run.words[1:]))
        roots = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
        tests, commands, rest = [], [], iter(words[len(roots) :])
        for word in rest:
            if word in _ACTIONS:
                commands.append(list(takewhile(lambda word: word not in (";", "+"), rest)))
            else:
                tests.append(word)
        is_filtered = any(_FILTER.match(f"{test} {value}") for test, value in pairwise([*tests, ""]))
        names = (_wanted_names(tests) or [UNKNOWN]) if is_filtered else ["*"]
        roots = roots or ["."]
        run.effort.spend(len(words) + len(roots) * len(names))
        run.effort.spend(characters=len(names) * sum(map(len, roots)) + len(roots) * sum(map(len, names)))
        found = [os.path.join(root, name) for root in roots for name in names]
        return cls(roots, is_filtered, found, commands, "-delete" in tests)

    @property
    def deletes(self) -> bool:
        return self.has_delete_action or any(os.path.basename(each[0]) == "rm" for each in self.commands if each)


def _wanted_names(tests: list[str]) -> list[str]:
    """The values of -name, except those that the search leaves out."""
    kept = list(takewhile(lambda word: word != "-prune", reversed(tests)))[::-1]
    if kept[:1] not in (["-o"], ["-or"]):  # Without an alternative, what is pruned is also what is found.
        kept = tests
    names, is_negated, negated_groups = [], False, [False]
    for word, value in pairwise(kept):
        if word == "(":
            negated_groups.append(negated_groups[-1] != is_negated)
        elif word == ")" and len(negated_groups) > 1:
            negated_groups.pop()
        elif word in ("-name", "-iname") and is_negated == negated_groups[-1] and value != "*":
            names.append(value)
        is_negated = word in ("!", "-not")
    return names
