"""Reads and scores sets of texts that hold a made-up secret, or only look as if they did.

In the files under tests/samples/redaction, each line is one text, `⏎` is a line break, and the secret stands between
`«` and `»`. A secret such as `«hex32»` stands for that many random characters.
"""

import random
import re
import string
import uuid
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent.parent / "samples" / "redaction"
_ALPHABETS = {
    "hex": "0123456789abcdef",
    "mixed": string.ascii_letters + string.digits,
    "base": string.ascii_letters + string.digits + "+/",
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + "234567",
}


class Form(NamedTuple):
    before: str
    secret: str
    after: str

    @property
    def text(self):
        return "".join(self)

    def leaks_in(self, redacted):
        """Any four characters in a row of the secret count, unless the text around it has them too."""
        around, kept = self.before + "\0" + self.after, redacted.replace("[REDACTED]", "\0")
        parts = (self.secret[start : start + 4] for start in range(max(1, len(self.secret) - 3)))
        return any(kept.count(part) > around.count(part) for part in parts)


def made_up(secret, seed):
    chance = random.Random(seed)
    if secret == "uuid":
        return str(uuid.UUID(int=chance.getrandbits(128)))
    kind = re.fullmatch(rf"({'|'.join(_ALPHABETS)})(\d+)", secret)
    return "".join(chance.choices(_ALPHABETS[kind[1]], k=int(kind[2]))) if kind else secret


def texts_in(path):
    return [line.replace("⏎", "\n") for line in path.read_text(encoding="utf-8").splitlines()]


def forms_in(path, seed=0):
    parts = (re.split("[«»]", text) for text in texts_in(path))
    return [Form(before, made_up(secret, f"{seed}{before}"), after) for before, secret, after in parts]
