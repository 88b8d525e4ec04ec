"""What the redactor removes and spares, how fast it is, and whether its time stays linear on awkward texts.

Run with the Python of `scripts/test --set-up-only`: .venv/bin/python scripts/benchmark_redaction.py
"""

import itertools
import json
import sys
import time
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.redaction_forms import FOLDER, Form, forms_in, made_up, texts_in
from zm.base.redaction import redact
from zm.base.redaction.scan import CLUES

SIZE, GROWTH = 1_500, 8
# Patterns are slow where they nearly match, again and again: so each clue, repeated, with what may follow it.
OPENINGS = [*CLUES, "-----BEGIN PRIVATE KEY-----", "<private ", "a<Private>", "<password>", "eyJ", "SG.", "AKIA", "sk-"]
OPENINGS += [
    "curl -u ",
    "PASSWORD '",
    "password: |\n ",
    "kind: Secret\ndata:\n",
    "A_B=",
    "Ab1!",
    "the password is ",
    '"',
]
OPENINGS += ["Cookie: a=", "IDENTIFIED BY ", "Private-Lines: 1\n", "sk_", "password=$(", "password=a1b2c3 ", "://a:"]
ENDINGS = ["", " ", '="', "=a,", "A1b", "\\", ":\n"]
_TEXT_FIELDS = ("text", "content", "command", "cmd", "arguments", "output", "message", "input", "payload", "plan")


def print_shares(name, secrets, harmless):
    removed = sum(not form.leaks_in(redact(form.text)) for form in secrets)
    spared = sum(redact(text) == text for text in harmless)
    print(
        f"{name}: removed {removed} of {len(secrets)} ({removed / len(secrets):.0%}), "
        f"spared {spared} of {len(harmless)} ({spared / len(harmless):.0%})"
    )


def seconds(texts, trials=2):
    def once():
        began = time.process_time()
        for text in texts:
            redact(text)
        return time.process_time() - began

    return min(once() for _ in range(trials))


def texts_of(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value if isinstance(value, list) else map(value.get, _TEXT_FIELDS):
            yield from texts_of(part)


def print_speed(folders):
    texts = {}
    for file in sorted(file for folder in folders for file in folder.rglob("*.jsonl")):
        for line in file.read_text(errors="replace").splitlines():
            try:
                texts |= dict.fromkeys(texts_of(json.loads(line)))
            except ValueError:
                continue
    megabytes, changed = sum(map(len, texts)) / 1e6, sum(redact(text) != text for text in texts)
    print(f"{len(texts)} texts, {megabytes:.1f} MB: {changed} changed, {megabytes / seconds(texts, 5):.1f} MB/s")


def awkward(opening, ending, repeats_opening, size):
    if repeats_opening:
        return (opening + ending) * (size // len(opening + ending))
    return opening + (ending or "a") * (size // len(ending or "a"))


def print_growth():
    """Time every text once at two small sizes. Then time the worst again, with care, at larger ones."""
    screened = []
    for case in itertools.product(OPENINGS, ENDINGS, (False, True)):
        small, large = (seconds([awkward(*case, size)], 1) for size in (SIZE, SIZE * GROWTH))
        screened.append((large, large - small * GROWTH, case))
    slowest = sorted(screened, reverse=True)[:4]
    steepest = sorted(screened, key=lambda each: each[1], reverse=True)[:8]
    print(f"{len(screened)} awkward texts. The slowest and the steepest, and their time at {GROWTH} times the size:")
    for case in dict.fromkeys(case for _, _, case in slowest + steepest):
        small, large = awkward(*case, SIZE * GROWTH), awkward(*case, SIZE * GROWTH**2)
        took = seconds([large])
        print(f"{took / seconds([small], 4):5.1f}x, {took / len(large) * 1e6:5.2f} s a megabyte  {small[:40]!r}")


@click.command()
@click.option("--forms", type=click.File(), help='JSON: {"secret": [[text with @SECRET@, value]], "harmless": [text]}.')
@click.option("--history", multiple=True, type=click.Path(exists=True, path_type=Path), help="A folder of transcripts.")
@click.option("--growth/--no-growth", default=True, help="Whether to time the awkward texts, which takes minutes.")
def main(forms, history, growth):
    for path in sorted(FOLDER.glob("*-secret.txt")):
        name = path.name.removesuffix("-secret.txt")
        print_shares(name, forms_in(path), texts_in(FOLDER / f"{name}-harmless.txt"))
    if forms:
        given = json.load(forms)
        parts = [(*text.split("@SECRET@"), made_up(secret, text)) for text, secret in given["secret"]]
        print_shares(forms.name, [Form(before, secret, after) for before, after, secret in parts], given["harmless"])
    if history:
        print_speed(history)
    if growth:
        print_growth()


if __name__ == "__main__":
    main()
