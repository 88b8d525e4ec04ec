"""Reads a value out of a text, and judges from its looks alone how likely it is to be a secret."""

import re
from enum import IntEnum
from functools import cache
from typing import NamedTuple

Span = tuple[int, int]


class Shape(IntEnum):
    """The higher the shape, the less other evidence is needed to call a value a secret."""

    HARMLESS = 0  # A placeholder, a reference, a path or a keyword.
    WORDS = 1  # `sunflower-meadow`, which is a password only where the syntax leaves no doubt.
    PASSWORD = 2  # `hunter22`, `Sommer2024!`
    HEX = 3  # A key, but it could as well be a commit, a checksum or a UUID.
    RANDOM = 4


class Value(NamedTuple):
    text: str
    start: int
    end: int
    quote: str  # The opening quotation mark, or nothing.

    @property
    def span(self) -> Span:
        return self.start, self.end


# Chinese, Japanese, Korean and Thai put no space between a value and the words around it.
UNSPACED = "\u0e00-\u0e7f\u3000-\u300b\u3010-\u9fff\uac00-\ud7af\uff00-\uffef"
# Only this much of a value is judged, so that rejecting one costs the same however long its line is.
_JUDGED = 120


def any_of(*alternatives: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), flags)


# Each kind has two groups: the opening mark and the contents.
_QUOTED = re.compile(
    r"(?:[bruNLE@]|u8)?(?:"
    r"""(\"{3}|'{3})((?s:.){1,4000}?)\1"""
    r"""|(\\{1,7}["'])((?>(?:(?!\3)[^\n]){0,4000}))\3"""  # Inside another string, where the quotes are escaped.
    r"""|(")((?>(?:\\.|[^"\\\n]){0,4000}))"|(')((?>(?:\\.|''|[^'\\\n]){0,4000}))'|(`)([^`\n]*+)`"""
    r"|([“„‘«「『])\s?([^“”„‘’«»「」『』\n]*?)\s?[”“’»」』]|(&quot;)([^&\n]*+)&quot;)"
)
_BARE_CHARACTER = (
    # A separator ends the value only if another field follows, as in a query or a connection string.
    rf"""(?:[^\s"'`\\&;,<\]“”「」{UNSPACED}]|\](?!\()|\\(?![nr"'])|<(?!/|br)|["'](?<=\w.)(?=\w)"""
    r"|[&;,](?![A-Za-z_][\w.-]{0,30}+(?: \w{1,12}+){0,2}[=:]|& |[\s\"']))"
)
_BARE = re.compile(rf"""(?:\\?["'])?((?>{_BARE_CHARACTER}{{1,{_JUDGED}}}))""")
_REST_OF_BARE = re.compile(f"(?>{_BARE_CHARACTER}{{1,{_JUDGED}}})*")  # In stretches, which keeps its memory small.
_OPENER_OF = {")": "(", "]": "[", "}": "{", ">": "<"}


def value_at(text: str, position: int) -> Value | None:
    """Read the quoted string or the bare word that starts here, without the punctuation that follows it."""
    if quoted := _QUOTED.match(text, position):
        body = quoted.lastindex or 0
        return Value(quoted[body], *quoted.span(body), quoted[body - 1])
    if not (bare := _BARE.match(text, position)):
        return None
    word = bare[1]
    while word and not word.endswith("...") and (word[-1] in ".,;:" or _OPENER_OF.get(word[-1], word[-1]) not in word):
        word = word[:-1]
    return Value(word, bare.start(1), bare.start(1) + len(word), "") if word else None


def whole(text: str, value: Value) -> Span:
    """The span of a value that was found to be a secret, including any part that was too long to judge."""
    if value.quote or len(value.text) < _JUDGED - 10:
        return value.span
    rest = _REST_OF_BARE.match(text, value.end)
    return value.start, rest.end() if rest else value.end


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Many patterns are seldom needed. Compiling each on first use keeps it out of the daemon's start."""
    return re.compile(pattern)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


KEYWORDS = word_set(
    """true false none null nil undefined nan yes no on off ok n/a na str string bytes int integer long bool boolean
    any text char varchar object number void unknown optional required secretstr securestring await new async
    function lambda def fn func typeof if not self this password passwd pass pwd pw passphrase token key apikey
    api_key api-key credentials username user value empty blank unset hidden masked redacted omitted removed
    placeholder todo tbd default auto enabled disabled inherit read write include omit same-origin bearer basic
    prompt ask env file stdin bcrypt scrypt never always missing invalid expired"""
)
_PLACEHOLDER = any_of(
    r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+\d?|[a-z]+[A-Z][A-Za-z]*|\d|env:\w+)",  # $TOKEN
    r".*(?:\$[({]|\{\{|\#\{|<%|\{%).*|.*\{[\w.\[\]()!:]*\}.*(?<![\d!])",  # ${TOKEN}, {{ token }}, user:{id}
    r"%\(?\w+[%)]s?|%env\(.*|%\w|:\w+(?<!\d)|@\w+@|__\w+__",  # %TOKEN%, %s, :token
    r"\{(?!\w+[;!@#]).*\}|<.*|\[.*\]|\(.*\)",  # <your token>, [UNK]
    r"\[R[A-Z]*…?|.*\[REDACTED.*",  # Our own mark, even if it was cut short.
    r".*(?:\.\.\.|…|\*\*\*|•••|xxxx|XXXX)(?:.{0,4}|[*xX]*)|(?:\w+[_-])?[xX]+|[a-z_-]{1,12}[_-]",  # sk-..., ****1234
    r"(?i:(?:\w+[_-])?(?:your|insert|replace|paste|enter)(?:[ _-].*|(?:api|pass|token|key|secret)\w*)|.*[ _-]here)",
    flags=re.DOTALL,
)
_NOTATION = any_of(
    r"[\W_]*|\\[a-z]|--[\w-]+",  # Punctuation, an escape or a flag.
    r"\#[0-9a-fA-F]{6}|0x[0-9a-fA-F]{1,8}",  # A colour or a constant.
    r"[~^<>=v]*\d+(?:[.:/-]\d+)+(?:[-+T][\w.:+-]*)?",  # A version or a date.
    r"[\w -]+(?:\|[\w -]+){2,}|[A-Za-z_?)]*\|.*|.*(?:\(\?[:!=]|a-z|A-Z|0-9).*[\])][+*?$].*",  # A regular expression.
)
_LOCATION = any_of(
    r"(?:[a-z][a-z0-9+.-]*://|arn:|(?:file|env|classpath|vault|ssm):|~/|\.\.?[/\\]|[A-Za-z]:\\|\$\w+/).*",
    r"/[a-z0-9._-]+(?:/[\w.@ -]*)*|/(?:Users|Library|Volumes)/.*|[a-z_.-]+(?:/[a-z0-9_.-]+){2,}/?",
    r"[\w./@-]+\.(?:pem|key|crt|pub|p12|pfx|jks|json|ya?ml|toml|txt|env|md|py|[jt]sx?|go|rs|rb|sh|conf|ini|gpg|html"
    r"|xml|java|php|log|db|csv|pdf|png|com|org|io|internal|local)(?:[:-]\d+){0,3}",
)
_EXPRESSION = any_of(
    # A call, an index or a generic type, perhaps cut off at a space or a quote.
    r"[&*!@:(]{0,2}[A-Za-z_$][\w$]*(?:(?:\.|::|->|[?!]\.)[\w$]+)*!?(?:[(\[<{].*[)\]>}(\[{?]|(?<!\d)[(\[<{].*)",
    # A chain of members. Plain dotted words are not one, since `blue.sky.rain` may be a password.
    r"[\w$]+(?:(?:::|->|\?\.)[\w$]+)+|this\..*|\.[A-Za-z].*",
    r"~?(?=[\w.]{0,60}?(?:_|\d\.|[a-z][A-Z]))[A-Za-z_]\w{0,20}+(?:\.#?[A-Za-z_](?>(?:[A-Za-z_]|\d{1,3}(?=[A-Z]))*))+",
    r"[&*@:!][A-Za-z_.]+|[\w.]+(?:\+\+|--)|[(\[{][^\d]*|\(\w+|[A-Za-z_]+=[\w.]*(?<![\d=])",  # &token, count++, a=b
    # Code that goes on without a space, as it does when minified.
    r"~?[A-Za-z_$][\w$]*+(?:\?\.|\.[A-Za-z_]\w*+[,;(){}\[|?]).*|[A-Za-z_]+\)[.,;)].*|return\W.*",
)
# Words of the trade that hold digits, and measures. They would otherwise pass for passwords.
_TERM_WITH_DIGITS = any_of(
    r"(?<![a-z])(?:sha|md|aes|rsa|hs|rs|es|ps|ed|ecdsa|secp|p|x|tlsv?|sslv?|pkcs|pbkdf|argon|blake|chacha|poly|utf|ucs"
    r"|latin|iso|rfc|cve|oauth|saml|fido|wpa|http|ipv|[uif]|u?int|float|bytes|v|ec|varchar|python|sqlite|gpt|ntlmv)"
    r"[#-]?\d{1,5}(?:id|[kr]1|[bis])?(?!(?-i:[a-z\d]))",
    r"x509|sha(?:1|256|384|512)|md5$|sigv4|base(?:32|58|64)|b64|web3|auth0|k8s|i18n|e2e|2fa|1password|neo4j|log4j",
    r"(?<![a-z])s3(?![a-z\d])",
    r"(?<![a-z\d])\d{1,5}[+-]?"
    r"(?:bits?|bytes?|chars?|characters?|digits?|days?|hours?|min|ms|[kmg]b|[smhdkx]|st|nd|rd|th)\b",
    flags=re.IGNORECASE,
)
# A briefing puts a memory's id right after its last word, which may be a telling one.
_OWN_ID = re.compile(r"(?:mem|dsp|thr)_[0-9a-z]{16}\.[0-9a-z]{10}")
_HEX = re.compile(r"(?:\w{1,12}[_:.-])?(?:0x)?(?:[0-9a-f]{16,}|[0-9A-F]{20,}|(?i:[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}))")
_TOKEN = re.compile(r"[\w+/=.~:%|!@#$^&*-]{12,}", re.ASCII)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_PRONOUNCEABLE = re.compile(r"(?i)(?=.{4})(?!.*q[^ul])[^aeiouy\d]{0,3}(?:[aeiouy]{1,3}[^aeiouy\d]{0,4})+")
_LIKE_A_PASSWORD = re.compile(
    r"[^\W\d_]\d|\d[^\W\d_]|[^\W_][!@#$%^&*+?~]|^[!@#$%^&*]\w+\d|^(?=.*[A-Z])(?:[A-Za-z][a-z]+[_.-])+\d{2,}$"
)
_EMAIL_OR_PACKAGE = re.compile(r"[\w.+-]+@(?:[a-z][\w-]*(?:\.[a-z]+)+|localhost|latest|v?\d+\.[\d.]+|v\d)")


def shape_of(value: Value) -> Shape:
    text = value.text[:_JUDGED].strip()
    if len(text) < 3 or text.lower().rstrip("?") in KEYWORDS:
        return Shape.HARMLESS
    if text.isalpha() and len(text) < 12:
        return Shape.WORDS if text.strip("xX") else Shape.HARMLESS
    if _OWN_ID.fullmatch(text):
        return Shape.HARMLESS
    if _HEX.fullmatch(text):
        return Shape.PASSWORD if text.isdigit() else Shape.HEX
    if _is_generated_password(text):
        return Shape.PASSWORD
    if _PLACEHOLDER.fullmatch(text) or _LOCATION.fullmatch(text) or _NOTATION.fullmatch(text):
        return Shape.HARMLESS
    if value.quote in ("", "`") and _EXPRESSION.fullmatch(text) and not looks_random(text.rpartition(".")[2]):
        return Shape.HARMLESS
    if looks_random(text):
        return Shape.RANDOM
    if len(re.findall(r"\w[!@#$%^&*+~|;<]\w", text)) >= 3 and re.search(r"\d", text):
        return Shape.PASSWORD
    if len(text) < 6 or " " in text or _EMAIL_OR_PACKAGE.fullmatch(text):
        return Shape.WORDS
    plain = _TERM_WITH_DIGITS.sub("-", text) if re.search(r"\d", text) else text
    if plain == "-":
        return Shape.HARMLESS
    # One mark at the end of a word is the sentence's own, and a single digit between words is part of a name.
    plain = re.sub(r"(?<![\d])[!?*]+$|^[A-Za-z]+(?:[A-Z][a-z]*)\d(?=[A-Z][a-z]{2})", "", plain)
    return Shape.PASSWORD if _LIKE_A_PASSWORD.search(plain) else Shape.WORDS


def _is_generated_password(text: str) -> bool:
    """A password manager's output is such a jumble that it may begin like code or a placeholder by chance."""
    if (
        not 10 <= len(text) <= 64
        or _TOKEN.fullmatch(text)
        or re.search(r"\s|^\$[{(]|\{\{|a-z|A-Z|[a-z]{6}|[A-Z]{7}|REDAC", text)
    ):
        return False
    runs = re.findall(r"[A-Z]+|[a-z]+|\d+|.", text)
    return len(runs) >= 0.6 * len(text) and sum(run.isupper() for run in runs) >= 2 and any(map(str.islower, runs))


def looks_random(text: str) -> bool:
    """Whether letters and digits follow each other as they do in no word or name."""
    if not _TOKEN.fullmatch(text):
        return False
    pieces = _PIECE.findall(text)
    length = sum(map(len, pieces))
    if length < 12 or max(map(len, re.split(r"[_./:-]", text))) < 8:
        return False
    in_parts = sum(len(part) for part in re.split(r"[_./:-]", text) if part.isalpha() and part.islower())
    in_humps = sum(len(piece) for piece in pieces if piece[2:].islower())
    letters = sum(len(piece) for piece in pieces if piece.isalpha())
    if in_parts > 0.4 * length or (in_humps > 0.8 * letters and not text.islower()):
        return False  # It is a path or a name in camel case, whether or not its words can be pronounced.
    in_words = sum(len(piece) for piece in pieces if _PRONOUNCEABLE.fullmatch(piece))
    if text.islower() or text.isupper():
        return length >= 16 and sum(piece.isdigit() for piece in pieces) >= 2 and in_words < 0.6 * length
    return len(pieces) >= 0.3 * length and in_words < (0.55 if length < 24 else 0.7) * length
