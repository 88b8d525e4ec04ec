"""Finds a secret in syntax that no rule knows: a value that can hardly be anything else, close to a telling word."""

import re
from collections.abc import Iterator

from zm.base.redaction.english import SENTENCE_WORDS
from zm.base.redaction.names import Name, Strength, mentions_secret
from zm.base.redaction.prose import IDENTIFIER_WORDS, PREPOSITIONS
from zm.base.redaction.values import UNSPACED, Shape, Span, Value, shape_of, whole, word_set

# These name no secret, but a call or a command that has one of them is usually given one.
HANDLERS = word_set(
    "hmac fernet cipher encrypt decrypt bcrypt signing superuser createuser create_user useradd adduser"
)

_AHEAD, _BEHIND = 140, 70
_DELIMITERS = rf"\s\"'`,;:=|()\[\]{{}}<>\\“”„«»{UNSPACED}"
_CANDIDATE = re.compile(
    rf"(?<![^{_DELIMITERS}])(?=[^{_DELIMITERS}]{{0,60}}?(?:\d|[a-z][A-Z]{{2}}))[^{_DELIMITERS}]{{6,}}+=*"
)
_LONG_WORD = re.compile(r"(?>(?:[^\n\w]{0,12}+\w{1,19}+(?!\w)){0,8})\W{0,12}+[\w+/]{20}|.{0,3}[\w+/-]{20}")
_LABEL = re.compile(r"""(?:([\w-]+)["'`*]{0,3} ?[:=]>? ?|(--?[\w-]+) |(\w+) )[\\"'`]{0,2}\Z""")
_HAS_OWN_VALUE = re.compile(
    r"""["'`\]]{0,2} ?(?:[:=] ?(?![\w.]+\(["']|q\(|!\w+ |\[|\w+ by )[^\s"']|[:=] ?["'][^"'\n]*["'][^,])"""
)
# Things that people number, as in `user42` and `postgres16`.
_NUMBERED = word_set(
    """user issue ticket step line node host server worker item case test task page port build release version phase
    python java postgres postgresql mysql ubuntu debian windows macos android chrome angular react example field column
    table value param client tenant account branch error code agent session month week year lesson chapter figure"""
)
_WORD_AND_NUMBER = re.compile(
    r"([^\W\d_]{4,})[_-]?\d{2,}[a-z]{0,8}|([^\W\d_]{6,})\d|[A-Za-z]+[013457][a-z]+[013457][a-z]*\d*"
)
_WITH_SYMBOL = re.compile(r"(?=.*\d)(?=.*[A-Za-z]{2})(?=.*\w[!@#$%&*])[\w!@#$%&*^+?-]{7,40}(?<!\$)")


def around(text: str, name: Name) -> Span | None:
    """Look along the name's line, and on the next few for a value that is quoted or in a table."""
    takes_passwords = _takes_passwords(name)
    if not takes_passwords and not _LONG_WORD.match(text, name.end):
        return None
    if _HAS_OWN_VALUE.match(text, name.end):
        return None
    line_start = max(text.rfind("\n", max(0, name.start - _BEHIND), name.start) + 1, name.start - _BEHIND)
    # With a secret already removed here, the name is accounted for.
    if "[REDACTED]" in text[line_start : name.end + _AHEAD]:
        return None
    # Where the name comes again, the text beyond belongs to that occurrence.
    spelling = text[name.start : name.end]
    following = text.find(spelling, name.end, name.end + _AHEAD)
    line_start = max(line_start, text.rfind(spelling, line_start, name.start))
    for start, end in ((name.end, name.end + _AHEAD if following < 0 else following), (line_start, name.start)):
        for match in _CANDIDATE.finditer(text, start, end + 130 if start == name.end else end):
            if (
                match.start() < end
                and (value := _unlabelled(text, match, name))
                and _is_unmistakable(text, value, name, takes_passwords)
            ):
                return whole(text, value._replace(quote=""))  # The search may have stopped short of its end.
    return None


def _unlabelled(text: str, match: re.Match[str], name: Name) -> Value | None:
    """The candidate, unless something closer than the name says what it is."""
    word = match[0].rstrip(".")
    quote = text[match.start() - 1 : match.start()]
    value = Value(word, match.start(), match.start() + len(word), quote if quote in ("'", '"') else "")
    if text.startswith(("(", "[", ":", "<"), match.end()) and not text.startswith("</", match.end()):
        return None
    if label := _LABEL.search(text, max(0, value.start - 40), value.start):
        field, flag, previous = (each and each.lower() for each in label.groups())
        if field and field not in ("value", "default", "response") and not name.start <= label.end(1) <= name.end:
            return None
        if flag and len(flag) > 2 and not name.start <= label.end(2) <= name.end:
            return None
        if previous in IDENTIFIER_WORDS or (previous in PREPOSITIONS and not name.is_foreign and word.isalnum()):
            return None
    between = text[name.end : value.start]
    if "\n" in between:
        is_set_apart = value.quote or re.search(r"(?:[\n,|]|value:) *\Z", between)
        if (
            not is_set_apart
            or between.count("\n") > 2
            or not re.match(r"[\"'\\]|[ ,|]*(?:\r?\n|\Z|\|)", text[value.end :][:9])
        ):
            return None
    return value


def _is_unmistakable(text: str, value: Value, name: Name, takes_passwords: bool) -> bool:
    shape = shape_of(value)
    is_weak = name.strength is Strength.POSSIBLE
    is_adjacent = name.end < value.start <= name.end + 3 and text[name.end] != ")"
    if shape is Shape.RANDOM and len(value.text) >= 20:
        has_prefix = re.match(r"[a-z]{2,8}_|AAAA", value.text)  # As the ids of most services and public SSH keys have.
        return not has_prefix and (value.start > name.end or bool(value.quote)) and (not is_weak or is_adjacent)
    if shape is Shape.HEX:
        # Forty digits are usually a commit, and dashes make a UUID.
        is_key = re.fullmatch(r"\w{32,}", value.text) and (len(value.text) != 40 or value.quote or is_adjacent)
        return bool(is_key) and value.start > name.end and (not is_weak or (is_adjacent and text[name.end] == " "))
    if not takes_passwords or shape < Shape.PASSWORD or not _looks_chosen(value.text, bool(value.quote)):
        return False
    # In a sentence, a word with a number is more often a host, a profile or a template.
    between = text[min(name.end, value.end) : max(name.start, value.start)].lower().split()
    is_sentence = len(between) > 4 or not SENTENCE_WORDS.isdisjoint(between)
    return bool(
        value.quote or name.is_foreign or not value.text.isalnum() or not is_sentence or text[value.start - 2] in ",|:"
    )


def _takes_passwords(name: Name) -> bool:
    if name.strength in (Strength.PASSWORD, Strength.SECRET):
        return name.text.lower() != "pass"
    return name.text in HANDLERS or bool(re.search(r"(?i)auth|login|cred", name.text))


def _looks_chosen(word: str, is_quoted: bool) -> bool:
    """Whether this is the kind of password that people make up."""
    if _WITH_SYMBOL.fullmatch(word):
        return True
    numbered = _WORD_AND_NUMBER.fullmatch(word)
    if not numbered or mentions_secret(word) or re.search(r"[a-z][A-Z]|[a-z][_-]\d", word) or word.isupper():
        return False
    if numbered[2] and not is_quoted:
        return False
    return (numbered[1] or numbered[2] or "").lower() not in _NUMBERED


_SYMBOL_IN_WORD = re.compile(r"[!@#$](?<=[A-Za-z0-9].)")
_STRONG_PASSWORD = re.compile(r"(?=.*[A-Z])(?=.*[a-z].*[a-z])(?=.*\d(?:\d|[a-z]))[A-Za-z0-9!@#$%&*_-]{8,32}")
_WORD_START = re.compile(r"(?<![\w!@#$%&*.-])[\w!@#$%&*-]{1,32}\Z")
_WORD_END = re.compile(r"[\w!@#$%&*-]{1,32}+(?![\w/(]|\.\w)")
_ACCOUNT = re.compile(
    r"(?i)\b(?:(?:set)?user(?:name|add)?|admin|root|sa|account|(?:log|sign)[ -]?(?:in|on)|ssh|sudo|key"
    r"|creds|credentials|wi-?fi)\b"
    r"| [-/][pw] |\w@\w+\.\w"
)


def strong_passwords(text: str) -> Iterator[Span]:
    """Capitals, small letters, digits and a symbol make a password, on a line that speaks of an account."""
    if not ("!" in text or "@" in text or "#" in text or "$" in text):
        return
    end = 0
    for symbol in _SYMBOL_IN_WORD.finditer(text):
        if symbol.start() < end or not (tail := _WORD_END.match(text, symbol.start())):
            continue
        end = tail.end()
        head = _WORD_START.search(text, max(0, symbol.start() - 32), symbol.start())
        if not head or not _STRONG_PASSWORD.fullmatch(word := text[head.start() : end]):
            continue
        # `Issue#123`, `Object@1b6d3586` and `admin@Server01` are references.
        if (
            re.fullmatch(r"[\w-]+(?:#L?\d+|@[0-9a-f]{6,8})|[a-z]{3,}@[A-Za-z-]{3,}\d+", word)
            or shape_of(Value(word, 0, 0, "")) < Shape.PASSWORD
        ):
            continue
        before = text[max(0, head.start() - _BEHIND) : head.start()].rpartition("\n")[2]
        if re.search(r"://[^\s/]*\Z", before):
            continue  # The rule for URLs knows where such a password ends.
        if _ACCOUNT.search(before + " " + text[end : end + 30].partition("\n")[0]):
            yield head.start(), end
