"""Finds a secret that a sentence gives away, in English and in other languages."""

import re

from zm.base.redaction.assignments import is_pin, is_secret
from zm.base.redaction.english import SENTENCE_WORDS, is_adjective, is_joined_words, passphrase_at
from zm.base.redaction.names import FOREIGN_PASSWORDS, Name, Strength, mentions_secret
from zm.base.redaction.values import UNSPACED, Shape, Span, Value, shape_of, value_at, whole, word_set

_MOST_WORDS = 9
_GAP = re.compile(rf"(?:['’]s(?= ))?(?>(?:[ \t,:;=*()>→—–{UNSPACED}]|-+>?(?= )|[\"'`](?=[ ,:)])){{0,40}})")
_LINE_BREAK = re.compile(r"(?:\r?\n){1,2}(?:```\w{0,10}\r?\n)?[ \t]{0,20}+")
_FOLLOWS_USER = re.compile(r"(?i)\b(?:user(?:name)?|login|as):? \S+?,? (?:and |with )?\Z")
_SENTENCE_END = re.compile(r"[\"'`]?(?:[.!?](?:\s|$)|\}?\r?$)", re.MULTILINE)
_VERBS = word_set("is ist lautet est c'est es é è är er je jest adalah")
_LINKS = _VERBS | word_set("was to be as now it's its still remains becomes just simply actually currently")
# What follows one of these is a place, a person or a method, and not the secret.
PREPOSITIONS = word_set(
    """in at on of for from by with using via under and or user für von mit im pour de du dans avec para del en con
    do da com per di voor van met dla для от в с у"""
)
# What follows one of these is known to be an identifier, however random it looks.
IDENTIFIER_WORDS = word_set(
    """id ids commit sha hash checksum digest fingerprint public request session trace revision uuid version named
    called"""
)
_GOES_STRAIGHT_ON = re.compile(r"(?: code| number)? (?:is |[^\s/]{6,40}+(?:$|\s))")
# Most sentences fail these quick tests, and need not be read word by word.
_MAY_HOLD_PASSWORD = re.compile(r".{0,120}?(?:[\d\"'`“„«「@#$%]|[a-z][A-Z]| is\b|[a-z]-[a-z]|[:：]\s*\n)")
_MAY_HOLD_KEY = re.compile(r".{0,120}?(?:\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]{2}|[:：]\r?\n)")


def stated(text: str, name: Name) -> Span | None:
    """`The password for the admin account is X`: the first likely value in the rest of the sentence."""
    may_be_words = name.strength is Strength.PASSWORD or name.text.lower() == "pin"
    if not (_MAY_HOLD_PASSWORD if may_be_words else _MAY_HOLD_KEY).match(text, name.end):
        return None
    # These are common words with other meanings, unless the sentence goes straight on to the value.
    if name.text.lower() in ("pass", "pin", "login", "auth") and not _GOES_STRAIGHT_ON.match(text, name.end):
        return None
    if name.strength is not Strength.PASSWORD and name.text.lower().endswith("pass"):
        return None
    position, previous = name.end, ""
    for count in range(_MOST_WORDS):
        gap = _GAP.match(text, position)
        assert gap
        position, mark = gap.end(), gap[0].strip(" \t*\"'`")
        line_break = _LINE_BREAK.match(text, position) if mark.endswith((":", "：")) else None
        position = line_break.end() if line_break else position
        if "。" in mark or (not gap[0] and not count) or not (value := value_at(text, position)):
            return None
        if len(value.quote) == 3 or (not count and gap[0].startswith(("(", ")"))):
            return None
        is_linked = previous in _LINKS or mark.endswith((":", "：", "→", "->", "'s", "’s", "—")) or mark in ("-", "=")
        if name.is_foreign or not (previous + mark).isascii():
            is_linked = is_linked or previous not in PREPOSITIONS
        if not count and "-" in value.text and _FOLLOWS_USER.search(text, max(0, name.start - 60), name.start):
            is_linked = True
        if previous in IDENTIFIER_WORDS:
            return None
        if (
            previous == "is"
            and not name.is_foreign
            and name.strength is Strength.PASSWORD
            and (phrase := passphrase_at(text, position, is_setting=False))
        ):
            return phrase
        if _is_given_away(text, name, value, is_linked=is_linked, is_next=not count and mark != ",", previous=previous):
            return whole(text, value)
        position = value.end + len(value.quote)
        is_list = name.text.endswith(("secrets", "tokens", "passwords")) and text.startswith(":", position)
        if (line_break and not is_list) or value.text.startswith("[REDACTED") or _SENTENCE_END.match(text, position):
            return None
        if text[name.start : name.end] in text[name.end : position + len(name.text)]:
            return None  # The rest is read from where the name comes again.
        previous = value.text.lower()
    return None


def _is_given_away(text: str, name: Name, value: Value, *, is_linked: bool, is_next: bool, previous: str) -> bool:
    shape = shape_of(value)
    if shape is Shape.HARMLESS or re.match(r"[\w.-]+=[^=]", value.text):
        return False
    if shape is Shape.RANDOM:
        is_other_thing = previous in PREPOSITIONS or re.match(r"[a-z]{2,8}_", value.text)  # An id such as `req_…`.
        return is_linked or is_next or (name.strength is not Strength.POSSIBLE and not is_other_thing)
    if shape is Shape.HEX:
        if name.strength is Strength.POSSIBLE:
            return name.text.lower() == "key" and is_linked
        return is_linked or is_next
    if shape is Shape.PASSWORD:
        if name.strength.nearby > shape and not (name.strength is Strength.LIKELY and previous in _VERBS):
            return False
        is_name = mentions_secret(value.text) or re.search(r"[()\[\]]$|^[\w.-]+/[\w./-]+$", value.text)
        return (is_linked or is_next) and not is_name
    if is_pin(value, name) or (name.strength is Strength.PASSWORD and re.fullmatch(r"\d{6,}", value.text)):
        return is_linked or (is_next and len(value.text) >= 6)
    if name.strength is not Strength.PASSWORD or name.text.lower() in ("pass", "pwd") or not is_linked:
        return False
    if value.quote:
        is_code = value.quote == "`" and (previous != "is" or re.search(r"[_.(=]|[a-z][A-Z]", value.text))
        return not is_code and previous != "as" and not is_adjective(value.text) and is_secret(value, name)
    if previous == "is" and not name.is_foreign and is_joined_words(value.text):
        return not mentions_secret(value.text)
    # Any other unquoted word is taken only where it ends the sentence, and does not describe the password.
    return bool(
        ((previous == "is" and not name.is_foreign) or "-" in value.text)
        and value.text.lower() not in FOREIGN_PASSWORDS
        and re.fullmatch(r"(?:[A-Za-z]{7,}|[A-Za-z]{3,}(?:[.-][a-z\d]+)+)!?|\d{4,}", value.text)
        and ("-" not in value.text or is_joined_words(value.text))
        and _SENTENCE_END.match(text, value.end)
        and not is_adjective(value.text.rstrip("!"))
        and value.text not in SENTENCE_WORDS
        and not mentions_secret(value.text)
    )


_VALUE_FIRST = re.compile(
    r"""(?<!\S)[\"'`]?([^\s\"'`]{6,200}+)[\"'`]? (?:is|as|for) (?:the|my|our|your|a|its) (?:[\w-]{1,20} ){0,2}\Z"""
)
_ARTICLE = re.compile(r" (?:is|as|for) (?:the|my|our|your|a|its) (?:[\w-]{1,20} ){0,2}\Z")


def stated_first(text: str, name: Name) -> Span | None:
    """`Use X as the password`."""
    if not _ARTICLE.search(text, max(0, name.start - 50), name.start):
        return None
    if not (match := _VALUE_FIRST.search(text, max(0, name.start - 250), name.start)):
        return None
    value = Value(match[1], *match.span(1), "")
    needed = name.strength.nearby if name.strength is Strength.PASSWORD else max(name.strength.nearby, Shape.HEX)
    return value.span if shape_of(value) >= needed and not mentions_secret(value.text) else None


_USER_AND_PASSWORD = re.compile(
    r"(?: (?:are|is|in|as|with|using|for \w{1,20})){0,3}:? [`\"']?[\w.@-]{2,60}+`?(?: / |[/:])"
)


def after_user(text: str, name: Name) -> Span | None:
    """`The credentials are admin / X`."""
    if not re.search(r"(?i)(?:login|cred\w*|auth|pass(?:word)?|zugangsdaten|identifiants)$", name.text):
        return None
    if not (user := _USER_AND_PASSWORD.match(text, name.end)) or not (value := value_at(text, user.end())):
        return None
    return whole(text, value) if shape_of(value) >= Shape.PASSWORD and "/" not in value.text else None
