"""Tells words that describe a secret from words that are one, by a little knowledge of English."""

import re

from zm.base.redaction.values import Span, word_set

# A phrase with one of these is a sentence about a secret, and not a passphrase.
SENTENCE_WORDS = word_set(
    """the a an is are was be been must should can cannot not no your you please enter required invalid incorrect
    wrong to of for from in with and or if it this that see use used same only will has have set via by as when
    password passwords token key argument flag option parameter switch instead too at on per but then than do does
    uses characters chars minimum least length field string hash manager vault der die das und nicht le les des du
    pas el los del que não um"""
)
_PHRASE = re.compile(
    r"[\w!@#$%&*-]{1,30}+(?>(?: [\w!@$%&*-]{1,20}+){1,24})(?=\.?[ \t]{0,9}\r?$| #|`|\"[,}])", re.MULTILINE
)
_JOINED_WORDS = re.compile(
    r"[A-Za-z]{3,}(?:-\d+)?(?:-[A-Za-z][a-z]{2,})+(?:-\d+)?|[a-z]{3,}(?:-\d+|(?:\.[a-z]{3,}){2,})"
)
_ADJECTIVE = re.compile(
    r"(?i)[a-z-]+(?:ed|ing|[ai]ble|ive|ory|ary|ent|less|ful|ous|ical|ific|[elt]ly)"
    r"|(?:[a-z]+-)*(?:wrong|correct|incorrect|valid|weak|strong|secure|insecure|safe|unsafe|short|long|same|set|sent"
    r"|kept|shown|known|unknown|gone|lost|fine|good|bad|right|stale|secret|private|public|plaintext|cleartext|plain"
    r"|random|unique|static|dynamic|simple|complex|broken|forgotten|stolen|given|written|overwritten|overridden|there"
    r"|here|elsewhere|nowhere|somewhere|everywhere|below|above|only|free|use|time|side|null|empty|reset|expir\w+"
    r"|obsolete|insufficient|important|irrelevant|redundant|critical|essential|alphanumeric|numeric|lowercase"
    r"|uppercase|whatever|anything|constant|readonly|ready|longer|shorter|stronger|weaker)"
)


def is_adjective(word: str) -> bool:
    """Whether a word says how a secret is, as `hashed` and `case-sensitive` do, and not what it is."""
    return bool(_ADJECTIVE.fullmatch(word))


def is_joined_words(word: str) -> bool:
    """Whether this is like `otter-pond` or `blue.sky.rain`, and not like `per-user` or `auto-generated`."""
    is_joined = _JOINED_WORDS.fullmatch(word)
    is_qualified = re.match(r"(?i)(?:non|per|pre|not|auto|self|user|well|high|low|one|out|end|long|short)-", word)
    return bool(is_joined) and not is_qualified and not is_adjective(word)


def passphrase_at(text: str, position: int, *, is_setting: bool) -> Span | None:
    """Unquoted words that run to the end of the line, and do not read as a sentence."""
    if not (phrase := _PHRASE.match(text, position)):
        return None
    words = phrase[0].lower().split()
    telling = [word for word in words if word in SENTENCE_WORDS]
    if len(words) >= 12 and len(telling) <= 1:
        return phrase.span()  # A wallet's seed phrase, whose word list has a few common words.
    if is_setting and len(words) >= 4 and telling in (["at"], ["of"], ["and"], ["the"]) and telling[0] != words[0]:
        telling = []
    is_sentence = telling or re.search(r"(?:ed|ing|ly)$", words[0]) or words[0].isdigit()
    is_too_short = len(words) < (2 if is_setting else 4) or (len(words) == 2 and any(map(is_adjective, words)))
    return None if is_sentence or is_too_short or phrase[0][0].isupper() else phrase.span()
