"""Reduces a failed command's output to the line that identifies its error, whatever its paths, times and numbers."""

import re
from itertools import chain, filterfalse, islice

from zm.base.redaction import redact
from zm.base.text import printable

_READ_FROM_EACH_END = 8000
# The surest first: an exception, then a line labelled as an error. `_may_have_label` must pass whatever they match.
_LABELS_OF_ERRORS = (
    re.compile(r"^E {2,}(?![\s+?-])|(?<![\w-])[A-Z]\w*(?:Error|Exception)(?: \[\w+\])?: "),
    re.compile(r"(?i:(?<![\w./-])(?:error|fatal|panic)(?: ?\[?[a-z]*\d+\]?)?: )|:\d+:\d+: |^(?:FAILED|--- FAIL:) "),
)
_WORD_OF_ERRORS = re.compile(
    r"(?<![\w./-])(?:err|errors?|exception|fatal|panic(?:ked)?|fail(?:s|ed|ure)?|cannot|can't|could ?n[o']t|unable"
    r"|denied|refused|not found|no such|missing|undefined|unknown|unrecognized|invalid|unexpected|required|must"
    r"|not (?:set|defined|installed|allowed|supported)|conflicts?|timed out|already (?:exists|in use|used)|mismatch"
    r"|(?-i:[A-Z]\w*(?:Error|Exception)))(?![\w/-])",
    re.IGNORECASE,
)
_WRONG_CALL = re.compile(
    r"(?i)command not found|: not found$|^usage:|no rule to make target|missing script|no module named"
    r"|(?:unknown|unrecognized|invalid|illegal|unexpected|no such) (?:\w+ )?"
    r"(?:flag|option|argument|(?:sub)?command|task|choice|json field)|flag provided but not defined"
    r"|no task\b.{0,60}\bfound|(?:task|script|recipe)\b.{0,60}\b(?:not found|does not exist)|permission denied"
    r"|externally-managed|build constraints exclude|could not read package\.json",
    re.MULTILINE,
)
_ASIDE = re.compile(
    r"(?i)\W*(?:(?:npm )?warn|hint|note\b|usage|traceback|file \"|at \S|raise |throw |return |if |except\b|ok\s|\$ "
    r"|=== RUN|--- PASS|(?:compiling|checking|downloading|downloaded|collecting|installing|plugins:) )"
    r"|([=_!*-])\1{2,} .* \1{3,}$|.*(?::\d+: warning: |complete log of this run|error collecting |while importing test)"
)
# What could not be imported is the error itself, however much it looks like a path.
_MODULE_NAME = re.compile(
    r"\b(?:module|package|import|resolve|crate|named) [\"'`‘]?([\w@.~/-]+)"
    r"|\"([\w./-]+)\" imported|(?<![\w/])(@[\w-]+/[\w-]+)"
)
_VARYING = re.compile(
    r"(?<![\w.~@+-])(?:[a-z]+://\S+|[\w.~@+-]*+(?>(?:/[\w.~@+\[\]-]*+)+)"  # URLs and paths
    r"|[\w-]++\.[a-z]{1,4}(?=:\d|\(\d)"  # File names, where a position follows
    r"|(?:0x)?(?=[0-9a-f-]*\d)[0-9a-f][0-9a-f-]{5,}+(?!\w))"  # Hashes, addresses and ids
    r"|\d[\d.,:t_-]*+(?:[mµn]?s|z)?"
)
# A line that has nothing but these would match every failure.
_GENERIC = frozenset(
    """
    a abort aborted above an and assert assertion assertionerror be build check code command compilation complete
    completed could deselected due during elifecycle equal err error errors exception execution exit exited expected
    fail failed failing failure failures false fatal for found got had has in is lint log make more non none not npm
    of occurred one or passed previous problem problems process recipe redacted result returned run script see skipped
    some something status subprocess suite suites target task test tests the there this to total true unknown value
    was warning warnings went were with wrong zero
    """.split()  # noqa: SIM905
)
_LEAST_TELLING_WORDS = 2


def telling_ends(output: str) -> str:
    output = redact(printable(output))  # Before it is cut, or a secret might no longer be recognised.
    if len(output) <= 2 * _READ_FROM_EACH_END + 1:
        return output
    return f"{output[:_READ_FROM_EACH_END]}\n{output[-_READ_FROM_EACH_END:]}"


def error_lines(excerpt: str) -> str:
    """Returns the few lines of a failed command's output that say most about its error."""
    lines = [line for line in map(str.strip, excerpt.splitlines()) if line and line != "…"]
    telling = [line for line in lines if any(each.search(line) for each in (*_LABELS_OF_ERRORS, _WORD_OF_ERRORS))]
    return "\n".join(list(dict.fromkeys(telling))[:3] or lines[-3:])


def is_about_the_call(output: str, exit_code: int | None) -> bool:
    """Whether the command was wrong for this machine or project, as against having found a fault in the code."""
    return exit_code in (126, 127) or bool(_WRONG_CALL.search(output))


def signature_of(output: str) -> str | None:
    """Returns None for an error too generic to be recognised again, such as a bare `exit 1`."""
    return signature_in(telling_ends(output))


def signature_in(ends: str) -> str | None:
    """Returns the signature of an output of which `telling_ends` has kept the ends."""
    lines = [stripped[:400] for line in ends.splitlines() if (stripped := line.strip())]
    labelled = list(filter(_may_have_label, lines))
    suspects = chain(
        *(filter(each.search, labelled) for each in _LABELS_OF_ERRORS), filter(_WORD_OF_ERRORS.search, lines)
    )
    first = list(islice(filterfalse(_ASIDE.match, lines), 3))
    # A short output is all error, whatever its words.
    for line in chain(filterfalse(_ASIDE.match, suspects), first if len(first) <= 2 else []):
        words = _lasting_words(re.sub(r"^E\s+", "", line).lower())
        telling = [word for word in words if word not in _GENERIC and len(word) > 1]
        least = 1 if _WRONG_CALL.search(line) else _LEAST_TELLING_WORDS
        if len(telling) >= least or any(len(word) >= 12 for word in telling):
            return " ".join(words)[:300]
    return None


def _may_have_label(line: str) -> bool:
    """Rules out most lines of a long output, several times as fast as the patterns would."""
    return ": " in line or line.startswith(("E  ", "FAILED "))


def _lasting_words(line: str) -> list[str]:
    words = re.findall(r"[^\W\d]\w*", _VARYING.sub(" ", line))
    for match in _MODULE_NAME.finditer(line):
        name = match[match.lastindex or 0]
        if "/" in name:
            # The way to a module depends on where the checkout and the importing file are.
            words.append(name.rpartition("/")[2] if name.startswith("/") else name.strip("./"))
    return words
