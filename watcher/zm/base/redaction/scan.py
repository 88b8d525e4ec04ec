"""Finds every clue in one pass over a text, and runs at each only the rules that it can start."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import ahocorasick

from zm.base.redaction import assignments, commands, formats, names, nearby, positions, prose
from zm.base.redaction.names import Name, Strength
from zm.base.redaction.values import Span

Rule = Callable[[str, int], Span | list[Span] | None]

_NAMED_RULES = (
    assignments.assigned,
    assignments.paired,
    assignments.spaced,
    prose.after_user,
    prose.stated,
    prose.stated_first,
    nearby.around,
)
_LONGEST_NAME = 80
_LONG_SECRET = 200
_NAME_END = re.compile(rf"(?:[A-Za-z0-9_]|[.-](?=[A-Za-z0-9_])){{0,{_LONGEST_NAME}}}")
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_QUALIFIER = re.compile(r"[A-Za-z]{1,14} \Z")
_WORD_ENDING = re.compile(r"[a-zà-ɏа-я]{0,4}+(?![a-zà-ɏа-я])")


def _named(text: str, name: Name) -> Span | None:
    return next((span for rule in _NAMED_RULES if (span := rule(text, name))), None)


def _identifier_around(text: str, clue: int) -> Span:
    before = text[max(0, clue - _LONGEST_NAME) : clue]
    start = clue - len(before) + len(before.rstrip(_NAME_CHARACTERS))
    if text[start - 1 : start + 1] in ("\\n", "\\t") and start < clue:
        start += 1
    rest = _NAME_END.match(text, clue)
    return start, rest.end() if rest else clue


def _identifier(text: str, start: int, end: int) -> Span | None:
    spelling = judged = text[start:end]
    if spelling == "PASS" and not re.match(r" ?=|: ['\"]", text[end : end + 3]):
        return None  # It is what test runners print.
    if text.endswith("://", 0, start) or names.TOPIC.match(text, end):
        return None  # It is a user or a host in a URL, or only a topic.
    # In prose the word before says what kind it is: an API key, a primary key.
    if spelling.lower() in ("key", "token") and (kind := _QUALIFIER.search(text[max(0, start - 15) : start])):
        judged = kind[0].lower() + spelling.lower()
    strength = names.strength_of(judged)
    return strength and _named(text, Name(spelling, start, end, strength))


def _phrase(word: str, strength: Strength, text: str, start: int) -> Span | None:
    """A long word may be inflected, or be the last part of a compound. A short one must stand alone."""
    end = start + len(word)
    if word[-1] < "\u0e00":
        ending = _WORD_ENDING.match(text, end)
        if not ending or (len(word) < 6 and word.isascii() and (ending[0] or text[start - 1 : start].isalpha())):
            return None
        end = ending.end()
    return _named(text, Name(word, start, end, strength))


def _handler(word: str, text: str, start: int) -> Span | None:
    return nearby.around(text, Name(word, start, _identifier_around(text, start)[1], Strength.LIKELY))


def _at_word_start(rule: Rule, text: str, start: int) -> Span | list[Span] | None:
    return None if start and text[start - 1].isalpha() and text[start - 2 : start] != "\\n" else rule(text, start)


def _rules_by_clue() -> dict[str, list[Rule]]:
    rules: defaultdict[str, list[Rule]] = defaultdict(list)
    for position in positions.POSITIONS:
        for clue in position.clues:
            rules[clue].append(partial(positions.at_position, position=position))
    for convention in commands.CONVENTIONS:
        for program in convention.programs.split(","):
            rule = partial(commands.after_program, program=program, convention=convention)
            rules[program].append(rule if program == "zip" else partial(_at_word_start, rule))
    for clue in commands.READERS_OF_SECRETS:
        rules[clue].append(commands.piped_in)
    rules[" -p "].append(commands.after_password_flag)
    rules[" -t "].append(commands.after_token_flag)
    rules[" -u "].append(commands.after_user_flag)
    rules[" --user"].append(commands.after_user_flag)
    for word in nearby.HANDLERS:
        rules[word].append(partial(_handler, word))
    rules["cookie"].append(positions.cookies)
    rules["kind: secret"].append(positions.kubernetes_secret)
    for phrase, strength in names.PHRASES.items():
        rules[phrase].append(partial(_phrase, phrase, strength))
    return rules


_RULES = _rules_by_clue()
_NAME_CLUES = names.STEMS | names.SHORT_WORDS
CLUES = sorted({*_RULES, *_NAME_CLUES})
_WORD_ENDINGS = names.SHORT_WORDS - names.STEMS - _RULES.keys()  # So short that they count only at the end of a word.
_FINDER = ahocorasick.Automaton()
for _clue in CLUES:
    _FINDER.add_word(_clue, _clue)
_FINDER.make_automaton()

_ESCAPE = re.compile(r'\\{1,7}["nrt]')
_UNESCAPED = {'"': '"', "n": "\n", "r": "\r", "t": "\t"}


def secret_spans(text: str) -> Iterator[Span]:
    """Where the secrets are, in no order, and perhaps overlapping."""
    yield from formats.tokens(text)
    yield from nearby.strong_passwords(text)
    if not text.isascii():
        # Pasted text has no-break spaces. `İ` is the only letter whose lower case is longer, which shifts positions.
        text = text.replace("\xa0", " ").replace("\u202f", " ").replace("İ", "I")
    if clues := clues_in(text):
        yield from _at_clues(text, clues)
        if '\\"' in text or "\\n" in text:
            yield from _when_unescaped(text)


def clues_in(text: str) -> list[tuple[int, str]]:
    """Returns each clue with its position, in the order of the text."""
    return sorted(
        (last + 1 - len(clue), clue)
        for last, clue in _FINDER.iter(text.lower())
        if clue not in _WORD_ENDINGS or not text[last + 1 : last + 2].islower()
    )


def _when_unescaped(text: str) -> Iterator[Span]:
    """A file or a command inside a JSON string has its quotes and line breaks escaped."""
    plain = _ESCAPE.sub(lambda escape: _UNESCAPED[escape[0][-1]], text)
    # Where each escape's character is in the plain text, and how many backslashes were dropped up to it.
    places, dropped = [], [0]
    for escape in _ESCAPE.finditer(text):
        places.append(escape.start() - dropped[-1])
        dropped.append(dropped[-1] + len(escape[0]) - 1)
    for start, end in _at_clues(plain, clues_in(plain)):
        yield start + dropped[bisect_left(places, start)], end + dropped[bisect_left(places, end)]


def _at_clues(text: str, clues: list[tuple[int, str]]) -> Iterator[Span]:
    """The time is linear: a rule reads a bounded stretch unless it finds a long secret, whose clues are skipped."""
    secret_end = name_end = 0
    for start, clue in clues:
        if start < secret_end:
            continue
        found = [rule(text, start) for rule in _RULES.get(clue, ())]
        if start >= name_end and clue in _NAME_CLUES:
            name_start, name_end = _identifier_around(text, start)
            found.append(_identifier(text, name_start, name_end))
        for each in filter(None, found):
            for span in each if isinstance(each, list) else [each]:
                yield span
                if span[1] - span[0] > _LONG_SECRET:
                    secret_end = max(secret_end, span[1])
