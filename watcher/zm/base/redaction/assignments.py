"""Finds the value that code, a configuration file or a command line gives to a telling name."""

import re

from zm.base.redaction.english import SENTENCE_WORDS, is_adjective, is_joined_words, passphrase_at
from zm.base.redaction.names import FOREIGN_PASSWORDS, Name, Strength, mentions_secret, words_of
from zm.base.redaction.values import Shape, Span, Value, compiled, shape_of, value_at, whole, word_set

_CLOSERS = r"""(?:(?:\\{0,7}["'`]|&quot;|%22|[”»])\)?)?\]?(?:\*\*)?"""
_TYPE = r"(?:\??: ?&?(?:'static )?[A-Za-z][\w.\[\]<>|? ]{0,30}?(?= ?=)| (?:string|String|As String)(?= =)|\[\d{0,4}\])?"
_SIGN = re.compile(
    rf"{_CLOSERS}{_TYPE}(?: \[[^\]\n]{{0,30}}\](?=:))?[ \t]{{0,40}}+"
    r"(?P<sign>:-(?=[^\s}]{1,200}\})|[:?+|]{0,2}=>?(?![=~])|:(?!:)|[：＝]|%3[DA]|<-|===?|\|\||\?\?|\?:|or(?= [\"']))"
    r"(?:\*\*(?= ))?[ \t]{0,40}+"
)
# What may stand between the sign and a literal: a wrapper such as `SecretStr(`, a YAML tag, or a list's bracket.
_WRAPPER = re.compile(
    r"(?:(?:new )?(?:Secret(?:Str|String)?(?:::new)?|String(?:::from)?|Some|\[\]byte|aws\.String|Buffer\.from)\(|\[)"
    r"(?=[\"'])|!!?(?:str|binary|unsafe) |&\w{1,30} (?=\S)|pass:|base64:|\*\*(?=\w)"
)
_BRACED = re.compile(r"\{([^{}\s]{6,100}+)\}(?=;)")  # How a connection string quotes.
_CALL = re.compile(r"(?:new )?[\w.:]{1,60}+\((?=b?[\"'][\w+/=-]{20})")
_SCHEME = re.compile(
    r"(?i:bearer|basic|token|api-?key|key|digest|negotiate|ntlm|ssws|bot|oauth|[a-z]{2,12}key) +(?=\S)"
)
_BLOCK = re.compile(
    r"(?:[|>][+-]?|<<[~-]?['\"]?[A-Z]{1,10}['\"]?)[ \t]*\r?\n(?:([ \t]+)(\S.*+(?>(?:\n\1.*+)*))|(\S++))"
)
_NEXT_LINE = re.compile(r"(?:\\?\r?\n){1,2}(?:```\w{0,10}\r?\n)?[ \t]{0,40}+(?:- )?")
_LINE_END = re.compile(r"[ \t]{0,40}+(?:\r?$|#|`|[\"']{1,3}[,})\]]{0,3}\r?$)", re.MULTILINE)
_LINE_START = re.compile(r"(?:^|\d[:→\t]| `|\": ?\")[ \t>*#+-]*+[\"'`]?\Z", re.MULTILINE)
_DECLARATION = re.compile(r"(?:\b(?:const|let|var|val|final|String|string|auto|local|return) |[$@(]|, ?)\Z")
_FOLLOWS_USER = re.compile(r"(?i)(?:user\w*|login)(?:[:=]? ?\S+,? \Z|[:=] ?\S)")
_IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)*[!?]?")
_VARIABLES = word_set(
    """self this cls cfg conf config settings opts options args argv params props req request res response ctx env
    os process data form body input user creds var local module state payload result raw val arg tok current other
    parsed url item row entry plain plaintext encoded decoded candidate provided given stored saved"""
)


def assigned(text: str, name: Name) -> Span | None:
    """`name = value` and `name: value`, in the spellings of most languages and formats."""
    if not (sign := _SIGN.match(text, name.end)):
        return None
    position = sign.end()
    if text.startswith("[REDACTED]", position):
        return _remainder(text, position + len("[REDACTED]"), name)
    if block := _BLOCK.match(text, position, position + 200):
        return _block(text, block, name)
    if next_line := _NEXT_LINE.match(text, position):
        value = value_at(text, next_line.end())
        is_alone = value and (value.quote or _LINE_END.match(text, value.end))
        if value and is_alone and "=" not in value.text.rstrip("=") and is_secret(value, name, is_certain=False):
            return whole(text, value)
        return None
    if braced := _BRACED.match(text, position) if sign[0] == "=" else None:
        return braced.span(1) if is_secret(Value(braced[1], *braced.span(1), "{"), name, is_certain=False) else None
    if wrapper := _WRAPPER.match(text, position):
        position = wrapper.end()
    if not (value := value_at(text, position)):
        return None
    if (call := _CALL.match(text, position)) and (literal := value_at(text, call.end())):
        return literal.span if shape_of(literal) >= Shape.HEX else None  # `bytes.fromhex("…")`
    if _SCHEME.match(text, value.start):
        return _after_scheme(text, value)
    if value.quote:
        if value.quote == "`" and re.fullmatch(r"[A-Za-z]+(?:[A-Z_][a-z]+)+", value.text):
            return None  # An identifier in Markdown.
        is_certain = sign["sign"] not in ("==", "===") or name.strength is Strength.PASSWORD
        if sign["sign"] == "or" and mentions_secret(value.text):
            return None
        return value.span if is_secret(value, name, is_certain=is_certain) else None
    return _unquoted(text, name, sign, value)


def is_secret(value: Value, name: Name, *, is_certain: bool = True) -> bool:
    """Judge a literal. Plain words count only if the syntax makes it certain that they are the name's value."""
    shape = shape_of(value)
    if shape is Shape.WORDS and is_pin(value, name):
        return True
    if shape < name.strength.assigned:
        return False
    if shape is Shape.WORDS:
        return is_certain and not _describes_secret(value.text, name)
    return shape > Shape.PASSWORD or is_certain or not mentions_secret(value.text)


def is_pin(value: Value, name: Name) -> bool:
    return (
        value.text.isdigit()
        and 4 <= len(value.text) <= 12
        and words_of(name.text)[-1:] in (["pin"], ["passcode"], ["otp"])
    )


def _describes_secret(words: str, name: Name) -> bool:
    """Tell a label, a message or the name of a setting from a passphrase."""
    parts = words.lower().rstrip(".:!?").split()
    if len(parts) > 1:
        telling = sum(part in SENTENCE_WORDS for part in parts)
        return telling >= (1 if words[0].isupper() else max(2, len(parts) // 3)) or name.text.lower() in parts
    if words.isdigit():
        return len(words) < 4
    if words.lower() in FOREIGN_PASSWORDS or re.fullmatch(r"_[a-z_]+", words):
        return True
    own = words_of(words)
    if own and set(own) <= set(words_of(name.text)) and words != "secret":
        return True
    return bool(re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+|[a-z]+(?:[A-Z][a-z]+)+|[Xx]-.*", words)) and mentions_secret(words)


def _after_scheme(text: str, header: Value) -> Span | None:
    """What follows `Bearer` or `Basic`, which may be as short as a name and a password in Base64."""
    scheme = _SCHEME.match(text, header.start)
    if not (value := scheme and value_at(text, scheme.end())):
        return None
    is_credential = shape_of(value) >= Shape.PASSWORD or re.fullmatch(r"\w+[a-z][A-Z]\w*=+", value.text)
    return whole(text, value) if is_credential else None


def _remainder(text: str, position: int, name: Name) -> Span | None:
    """The first rules took only a passphrase's first word, or a block's `|`, so old stores hold the rest."""
    before = text[max(0, name.start - 40) : name.start]
    if name.strength is Strength.POSSIBLE or name.text.istitle() or not _LINE_START.search(before):
        return None
    if text.startswith(" ", position):
        return passphrase_at(text, position + 1, is_setting=True) if name.strength is Strength.PASSWORD else None
    depth = len(before.rpartition("\n")[2])
    body = compiled(rf"\r?\n( {{{depth + 1},80}}+)([^\s:#-][^\s:]*+(?>(?:\r?\n\1[^\s:]++)*))(?=\r?\n|\Z)").match(
        text, position
    )
    return body.span(2) if body and shape_of(Value(body[2].split()[0], 0, 0, "")) >= name.strength.assigned else None


def _block(text: str, opening: re.Match[str], name: Name) -> Span | None:
    """A YAML block scalar or a here-document is judged by its first line, and only then read to its end."""
    body = opening.lastindex or 0
    if not is_secret(Value(opening[body].split("\n")[0].strip(), *opening.span(body), "|"), name):
        return None
    return (_BLOCK.match(text, opening.start()) or opening).span(body)


def _unquoted(text: str, name: Name, sign: re.Match[str], value: Value) -> Span | None:
    """Without quotes the value may be a variable, a type or the start of a sentence."""
    is_tight = sign[0] in ("=", ":-")  # As on a command line or in a URL, with no spaces.
    if sign["sign"] == ":-":
        default = value.text.partition("}")[0]
        value = value._replace(text=default, end=value.start + len(default))
    shape = shape_of(value)
    is_environment = is_tight and name.text.isupper() and not value.text.isupper()
    if shape is Shape.HARMLESS or (not is_environment and _is_code(value)):
        return None
    before = text[max(0, name.start - 40) : name.start]
    if name.strength is Strength.PASSWORD and not name.is_foreign:
        if is_tight and (field := _field(text, name, value)):
            return field
        is_setting = bool(_LINE_START.search(before)) and not name.text.istitle() and not is_environment
        if (is_setting or not is_tight) and (phrase := passphrase_at(text, value.start, is_setting=is_setting)):
            return phrase
    if shape is Shape.WORDS:
        if not (is_environment or is_pin(value, name) or _word_is_literal(text, name, sign, value, before)):
            return None
    elif is_tight and text.startswith(".", value.end):
        value = value._replace(end=value.end + 1)  # Here a full stop is as likely to be the secret's own.
    return whole(text, value) if is_secret(value, name) else None


def _word_is_literal(text: str, name: Name, sign: re.Match[str], value: Value, before: str) -> bool:
    """Tell `password: swordfish` in a configuration from `password = entered` and "Wrong password: retry"."""
    word = value.text
    if sign["sign"] not in ("=", ":", "：", ":-") or name.text.startswith(("self.", "this.")):
        return False
    if word.lower() in SENTENCE_WORDS or (_IDENTIFIER.fullmatch(word) and _is_variable(text, value, before)):
        return False
    if sign[0] in ("=", ":-"):
        return True
    # A short or deeply indented `password = word` is a statement more often than a setting.
    if word.isalpha() and (name.is_foreign or (sign["sign"] == "=" and (len(word) < 6 or before.endswith("    ")))):
        return False
    fills_line = _LINE_START.search(before) and _LINE_END.match(text, value.end) and name.text.lower() != "secret"
    if fills_line and (len(words_of(name.text)) > 1 or before.endswith(" ")):
        return True  # A compound or indented name is a key, and no label in prose.
    is_marked = is_joined_words(word) or (_FOLLOWS_USER.search(before) and _LINE_END.match(text, value.end))
    return bool(fills_line or (is_marked and name.strength is Strength.PASSWORD)) and not is_adjective(word)


def _field(text: str, name: Name, value: Value) -> Span | None:
    """A value with spaces, which ends where its field does: `"DB_PASSWORD=a b"`, `Uid=ann;Pwd=a b;`."""
    opener = text[name.start - 1 : name.start]
    if opener != ";" and not (opener in ("'", '"') and name.text.isupper()):
        return None
    rest = compiled(rf"(?>(?: [^\s;=\"'$|&]{{1,30}}+){{1,6}})(?={opener})").match(text, value.end)
    return rest and (value.start, rest.end())


def _is_code(value: Value) -> bool:
    if not _IDENTIFIER.fullmatch(value.text) or shape_of(value) > Shape.PASSWORD:
        return False
    first = value.text.split(".")[0]
    return (
        mentions_secret(value.text.rstrip("!?") if value.text[0].islower() else value.text)
        or first.lower() in _VARIABLES
    )


def _is_variable(text: str, value: Value, before: str) -> bool:
    """A word is a variable if it is spelt like one, or stands in a statement or in a list of arguments."""
    if re.search(r"\d\d|^(?:Super|My)[A-Z]", value.text):
        return False
    if re.search(r"_|[a-z][A-Z]", value.text) or _DECLARATION.search(before):
        return True
    in_connection_string = re.search(r";[\w :]*\Z", before) and text[value.start - 1] == "="
    return not in_connection_string and bool(re.match(r"[;)]|,(?!\w+=)| ?[}|]", text[value.end : value.end + 20]))


_SECOND_HALF = re.compile(
    # `name: DB_PASSWORD` and then `value:`, in YAML, JSON, XML attributes or a Terraform variable.
    r"""\\?["']?[\s,;{]{1,60}+(?:(?:type|description|sensitive|"Type")[ =:][^\n]{0,100}+\s{1,40}+){0,3}"""
    r"""\\?["']?(?:Parameter)?(?i:value|default)\\?["']? {0,20}+[:=] {0,4}+"""
)
_ELEMENT = re.compile(
    r"""(?:["']?(?: [\w:]{1,30}="[^"\n]{0,200}+"){0,4}>|</\w{1,10}>\s{0,40}+<(?:value|string)>)"""
    r"\s{0,40}+(?:<!\[CDATA\[)?([^<>\n]+?)(?:\]\]>)?\s{0,40}+</"
)
_ARGUMENT = re.compile(
    r"""\\?["'`]\]?(?:\)? ?\{ |, ?(?:default ?= ?)?|\)\.(?:fill|type|send_?[kK]eys|or\w{0,8}|unwrap_or)\()"""
)
_SETTER = re.compile(
    r"(?i)(?:env\w*|define|set\w*|put|add\w*|get\w*|fetch|fill|type|config|header)\( ?\\?[\"'`][#.]?\Z"
)
_CELL = re.compile(r"[`*]{0,2} {0,40}+\| {0,40}+")


def paired(text: str, name: Name) -> Span | None:
    """The name and the value are two fields, two elements, two arguments or two cells."""
    is_certain = True
    if element := _ELEMENT.match(text, name.end, name.end + 4000):
        value: Value | None = Value(element[1], *element.span(1), ">")
    elif half := _SECOND_HALF.match(text, name.end):
        value = value_at(text, half.end())
    elif argument := _ARGUMENT.match(text, name.end):
        value = value_at(text, argument.end())
        value = value if value and value.quote else None
        is_certain = ")" in argument[0] or bool(_SETTER.search(text[max(0, name.start - 30) : name.start]))
    elif text.startswith("(", name.end):
        value = value_at(text, name.end + 1)
        value = value if value and value.quote and text.startswith(")", value.end + len(value.quote)) else None
        is_certain = bool(re.search(r"(?:^|\.)(?:set|with)[A-Z_]|\.(?:password|secret)$", name.text))
    elif cell := _CELL.match(text, name.end):
        value, is_certain = value_at(text, cell.end()), False
    else:
        return None
    if value and _SCHEME.match(text, value.start):
        return _after_scheme(text, value)
    return whole(text, value) if value and is_secret(value, name, is_certain=is_certain) else None


_SPACE = re.compile(
    r"""["']?(?:[ \t]{1,40}+(?:\\\r?\n[ \t]{0,40}+)?)(?:(?:--value|--body|-b|N(?=')) ?)?(?![-=:|&<>#])"""
)
_DIRECTIVE = re.compile(r"(?:\b(?:ENV|define|setenv|setx|set(?: -{1,2}\w+)?|def|login \S+) +[\"']?)\Z")


def spaced(text: str, name: Name) -> Span | None:
    """`--password value`, `requirepass value` and `ENV TOKEN value`: only a space joins the two."""
    if not (space := _SPACE.match(text, name.end)) or not (value := value_at(text, space.end())):
        return None
    before = text[max(0, name.start - 40) : name.start]
    is_flag = name.text.startswith("-")
    ends_line = bool(_LINE_END.match(text, value.end + len(value.quote)))
    is_compound = len(words_of(name.text)) > 1
    is_directive = (ends_line or value.quote or re.search(r"\blogin \S+ \Z", before)) and (
        _DIRECTIVE.search(before) or (_LINE_START.search(before) and (is_compound or name.text == "password"))
    )
    is_verb = name.text.lower() == "pass"
    if value.quote in ("'", '"') and name.strength is Strength.PASSWORD and space[0][0] not in "\"'" and not is_verb:
        return value.span if is_secret(value, name) else None
    if not (is_flag or is_directive) or name.is_foreign:
        return None
    if not value.quote and (value.text.lower() in SENTENCE_WORDS or _is_code(value) or is_adjective(value.text)):
        return None
    is_certain = not (value.text.isupper() and value.text.isidentifier()) and not re.fullmatch("[a-z]+s", value.text)
    return whole(text, value) if is_secret(value, name, is_certain=is_certain) else None
