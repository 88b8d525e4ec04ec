"""Reduces a failed command's output to the line that identifies its error, whatever its paths, times and numbers."""

import re

from zm.base.text import printable
from zm.memory.redaction import redact

_READ_FROM_EACH_END = 8000
_SOUNDS_LIKE_ERROR = re.compile(
    r"error|exception|fatal|panic|fail|cannot|can't|could ?n[o']t|unable|denied|refused|not found|no such|missing"
    r"|undefined|unknown|unrecognized|invalid|unexpected|not (?:set|defined|installed|allowed|supported)|required"
    r"|conflict|timed out|already|mismatch|must |:\d+:\d+: ",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    r"(?i)\W*(?:warn|hint|note\b|usage|traceback|file \"|at \S|raise |return |if |except|=== RUN|--- PASS|ok\s|\$ )"
)
_VARYING = re.compile(
    r"(?<![\w.~@+-])(?:[a-z]+://\S+|[\w.~@+-]*+(?:/[\w.~@+\[\]-]*+)++"  # URLs and paths
    r"|[\w-]++\.[a-z]{1,4}(?=:\d|\(\d)"  # File names, where a position follows
    r"|(?:0x)?(?=[0-9a-f-]*\d)[0-9a-f][0-9a-f-]{5,}+(?!\w))"  # Hashes, addresses and ids
    r"|\d[\d.,:t_-]*+(?:[mµn]?s|z)?"
)
# A line that has nothing but these would match every failure.
_GENERIC = frozenset(
    """
    a abort aborted above an and assert assertion assertionerror build check code command compilation complete
    completed could deselected due during elifecycle err error errors exception execution exit exited expected fail
    failed failing failure failures false fatal for found got had has in is lint log make more non none not npm of
    occurred one or passed previous problem problems process recipe redacted result returned run script see skipped
    some something status suite suites target task test tests the there this to total true unknown value was warning
    warnings went were with wrong zero
    """.split()  # noqa: SIM905
)
_LEAST_TELLING_WORDS = 2


def telling_ends(output: str) -> str:
    output = redact(printable(output))  # Before it is cut, or a secret might no longer be recognised.
    if len(output) <= 2 * _READ_FROM_EACH_END + 1:
        return output
    return f"{output[:_READ_FROM_EACH_END]}\n{output[-_READ_FROM_EACH_END:]}"


def signature_of(output: str) -> str | None:
    """None for an error too generic to be recognised again, such as a bare `exit 1`."""
    lines = [line.strip()[:400] for line in telling_ends(output).splitlines()]
    lines = [line for line in lines if line and not _ASIDE.match(line)]
    # A short output is all error, whatever its words.
    suspects = [line for line in lines if _SOUNDS_LIKE_ERROR.search(line)] + (lines if len(lines) <= 2 else [])
    for line in suspects:
        words = re.findall(r"[^\W\d]\w*", _VARYING.sub(" ", line.lower()))
        telling = [word for word in words if word not in _GENERIC and len(word) > 1]
        if len(telling) >= _LEAST_TELLING_WORDS or any(len(word) >= 12 for word in telling):
            return " ".join(words)[:300]
    return None
