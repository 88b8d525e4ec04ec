"""Whether the redactor takes linear time: awkward texts at one size and at eight times that.

Run with the Python of `scripts/test --set-up-only`: .venv/bin/python scripts/benchmark_redaction.py
"""

import time

from zm.memory.redaction import redact
from zm.memory.secret_patterns import SECRETS, TELLING_WORDS

SIZE, GROWTH = 25_000, 8
# Patterns are slow where they nearly match, again and again: so each clue, repeated, with what may follow it.
OPENINGS = [clue for secret in SECRETS for clue in secret.clues] + [word.decode() for word in TELLING_WORDS]
OPENINGS += ["-----BEGIN PRIVATE KEY-----", "<private ", "<password>", "eyJ", "SG.", "AKIA", "curl -u ", "PASSWORD '"]
ENDINGS = ["", " ", '="', "=a,", "A1b", "\\"]


def seconds(text):
    def once():
        began = time.process_time()
        redact(text)
        return time.process_time() - began

    return min(once(), once())


def texts(opening, ending, size):
    unit = opening + ending
    return unit * (size // len(unit)), unit + (ending or "a") * (size // len(ending or "a"))


def main():
    results = []
    for opening in OPENINGS:
        for ending in ENDINGS:
            for small, large in zip(texts(opening, ending, SIZE), texts(opening, ending, SIZE * GROWTH), strict=True):
                results.append((seconds(large), seconds(small), small[:40]))
    print(f"{len(results)} texts. The slowest, and how their time grows with {GROWTH} times the size:")
    for large, small, start in sorted(results, reverse=True)[:5]:
        print(f"{large / small:5.1f}x, {large / (SIZE * GROWTH) * 1e6:5.2f} s a megabyte  {start!r}")


if __name__ == "__main__":
    main()
