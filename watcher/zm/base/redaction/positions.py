"""Secrets that have no name, and are known by their position in a URL, a statement, a file or a call."""

import re
from typing import NamedTuple

from zm.base.redaction.names import mentions_secret
from zm.base.redaction.values import Shape, Span, Value, compiled, shape_of, value_at, whole


class Position(NamedTuple):
    name: str
    clues: tuple[str, ...]  # In lower case. The pattern is tried wherever one of them starts.
    # The secret is its group, or else the value that follows it.
    pattern: str
    lowest: Shape | None = Shape.WORDS  # With None, whatever stands there is a secret.
    # For a secret that stands before its clue: this must end where the clue starts, and holds the group.
    behind: str = ""


_STRING = r"""(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+')"""
_ARGUMENT = rf"""\s{{0,20}}+(?:{_STRING}|[\w.$\[\]]{{1,60}}+),\s{{0,20}}+"""
_LITERAL = r"""(?=["'])"""

POSITIONS = (
    Position(
        "private key",
        ("-----begin ",),
        # The header alone, quoted in a sentence or in code, is no key.
        r"""(?s)(-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----(?!["'`](?:[.,]? [a-z]{1,12}[ .,]|\)))"""
        r".*?(?:-----END [A-Z0-9 ]{0,60}-----|\Z))",
        None,
    ),
    Position("PuTTY key", ("private-lines:",), r"Private-Lines: \d+\s+([\w+/=]++(?>(?:\r?\n[\w+/=]++(?!-))*))", None),
    Position(
        "Base64 of a private key", ("ls0tls1crudjti",), r"(LS0tLS1CRUdJTi(?:BSU0Eg|BQUklW|BFQyBQ|BPUEVO)[\w+/=]*)", None
    ),
    Position(
        "password hash",
        ("$1$", "$2", "$5$", "$6$", "$y$", "$apr1$", "$argon2"),
        r"(\$\w{1,10}\$(?=[\w$=,./+]{0,60}[\w./+]{20})[\w$=,./+]++)",
        None,
    ),
    Position(
        "webhook",
        ("hooks.slack.com/", "/api/webhooks/", "/webhookb2/", "/hooks/catch/"),
        r"(?:hooks\.slack\.com/[a-z]{1,12}|/api/webhooks|/webhookb2|/hooks/catch)/"
        # It stops at the next clue, or a text that repeats the clue would be read again from each.
        r"((?:(?!/api/webhooks/|/webhookb2/|/hooks/catch/)[\w/@-]){14,})",
        Shape.PASSWORD,
    ),
    Position(
        "password in a URL",
        ("://",),
        r"""://[^\s/:"'\[]{0,200}+:(?!\d{1,5}(?:[/?]|#/))"""
        # It ends at the first `@` that a plain host follows, or else at the last one.
        r"""([^\s"'<>/]{1,300}(?=@[\w-]+[.:])|[^\s"'<>]{1,300}(?<!/))@(?=[\w\[$/{<-])""",
    ),
    Position("token in a URL", ("://",), r"://([\w.~%-]{16,300}+)(?::(?:x-oauth-basic)?)?@", Shape.HEX),
    Position("key in a URL's path", ("infura.io/v3/", "alchemy.com/v2/"), r"[\w.]+/v\d/", Shape.HEX),
    Position("other webhook", ("hook/", "hooks/"), r"hooks?/([A-Za-z0-9_-]{24,200}+)(?![./]\w)", Shape.RANDOM),
    Position("Telegram bot in a URL", ("/bot",), r"/bot\d{6,12}:([\w-]{30,})"),
    Position("code in a URL", ("?code=", "&code="), r".code=", Shape.HEX),
    Position(
        "session cookie",
        ("sessid=", "sessionid=", "session=", "sid="),
        # With dashes it is a UUID, which is how coding agents name their sessions.
        r"(?i)[a-z]+=(?![0-9a-f]{8}-|ses_)",
        Shape.HEX,
    ),
    Position(
        "key that is called an id or a hash",
        ("appid=", "api_hash"),
        r"""\w{5,8}["']? ?[=:] ?(?=["']?\w{32})""",
        Shape.HEX,
    ),
    Position("Basic credentials being encoded", ("btoa(",), r"""btoa\(["'][^\s:"']{1,60}:([^"'\n]{1,100})["']\)"""),
    Position("Go data source", ("@tcp(", "@unix("), "@", behind=r"""\w:([^\s"':]{1,100})"""),
    Position("Oracle data source", (":thin:", ":oci:"), r":\w+:\w{1,60}/(\S{1,100})@"),
    Position("pgpass line", (":5432:",), r":5432:[\w*-]{1,60}:[\w*-]{1,60}:(\S{1,200})"),
    Position("SQL user", ("identified ",), r"(?i)identified (?:with \w{1,40} )?by (?:password )?(?=['\"])"),
    Position("Oracle user", ("identified ",), r"(?i)identified by ", Shape.PASSWORD),
    Position("SQLCipher key", ("pragma key", "pragma rekey"), r"(?i)pragma \w+ ?= ?"),
    Position(
        "secure parameter",
        ("securestring",),
        r"""SecureString["']?,?\s{1,40}+["']?[Vv]alue["']? {0,20}+[:=] ?|SecureString (?:-String )?(?=["'])""",
    ),
    Position(
        "user and password as arguments",
        ("auth", "login", "credential", "signin", "sign_in", "bind"),
        rf"(?i)(?<!get_)(?<!get)\w{{4,40}}+(?:\.create| ?[=:] ?)?[(\[](?:{_ARGUMENT}){{1,2}}{_LITERAL}",
        Shape.PASSWORD,
    ),
    Position(
        "user and password as certain arguments",
        (
            "basicauth",
            "basic_auth",
            "digestauth",
            "login(",
            ".auth(",
            "auth=(",
            "credential",
            "getconnection(",
            "i_connect(",
        ),
        r"(?i)(?:(?:basic_?auth|digestauth|login|\.auth|auth=|(?<=[a-su-z])credentials?)\("
        rf"|(?:getconnection|i_connect)\({_ARGUMENT}){_ARGUMENT}{_LITERAL}",
    ),
    Position(
        "password in a connection call",
        ("connect", "pdo(", "mysqli(", "sequelize(", "client(", "wifi.begin("),
        rf"(?i)[\w.]{{3,20}}+\((?:{_ARGUMENT}){{1,2}}(?={_STRING}\s{{0,20}}[,)])",
        Shape.PASSWORD,
    ),
    Position("key of a client", ("client(", "client.new(", "openai(", "stripe("), rf"[\w.]+\({_LITERAL}", Shape.HEX),
    Position(
        "signing key",
        ("jwt.",),
        rf"(?i)jwt\.(?:sign|verify|encode|decode)\((?:{_ARGUMENT}|\{{[^}}\n]{{0,200}}\}}, ?){_LITERAL}",
    ),
)


def at_position(text: str, start: int, position: Position) -> Span | None:
    match = compiled(position.pattern).match(text, start)
    if match and position.behind:
        match = compiled(position.behind + r"\Z").search(text, max(0, start - 110), start)
    if not match:
        return None
    value = Value(match[1], *match.span(1), "'") if match.re.groups else value_at(text, match.end())
    if not value or not value.text:
        return None
    if position.lowest is None:
        return value.span
    shape = shape_of(value)
    if shape < position.lowest or (shape is Shape.WORDS and value.text.isupper() and mentions_secret(value.text)):
        return None
    return whole(text, value)


_COOKIE_HEADER = re.compile(
    r"""(?i)cookie["']?[:= ] ?["']?(?=[\w.-]{1,60}=)((?:(?!cookie["']?[:= ])[^\n"']){1,4000})"""
)


def cookies(text: str, start: int) -> list[Span]:
    """In a `Cookie` header any long value may be a session, whatever its name."""
    if not (header := _COOKIE_HEADER.match(text, start)):
        return []
    signs = compiled(r"(?<![^ :=\"'])[\w.-]{1,60}+=").finditer(text, *header.span(1))
    values = (value_at(text, sign.end()) for sign in signs)
    return [whole(text, value) for value in values if value and shape_of(value) >= Shape.PASSWORD]


_KUBERNETES_DATA = re.compile(
    r"^[ \t]{0,20}(?:stringData|data):[ \t]*\r?\n(?=([ \t]+))((?>(?:\1.*+\n?)+))", re.MULTILINE
)
_ENTRY = re.compile(r"^[ \t]++[\w.-]++: +[\"']?([^\s\"'|>{$<\[][^\r\n\"']*+)", re.MULTILINE)
_DOCUMENT_END = re.compile(r"\n---|kind: ")


def kubernetes_secret(text: str, start: int) -> list[Span]:
    """Every value in the `data` of a manifest whose kind, at `start`, is `Secret`."""
    following = _DOCUMENT_END.search(text, start + 1)
    if text[start + len("kind: Secret") : start + len("kind: Secret") + 1].isalpha():
        return []
    # `kubectl get` sorts the fields, which puts the data before the kind.
    previous = max(text.rfind(mark, max(0, start - 20_000), start) for mark in ("\n---", "apiVersion:", "kind: "))
    begin, end = max(previous, start - 20_000, 0), following.start() if following else len(text)
    blocks = _KUBERNETES_DATA.finditer(text, begin, end)
    return [entry.span(1) for block in blocks for entry in _ENTRY.finditer(text, *block.span(2))]
