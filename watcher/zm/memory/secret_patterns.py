"""The forms that secrets take. Each has its example in the tests."""

import re
from collections.abc import Callable
from typing import NamedTuple


class Secret(NamedTuple):
    name: str
    # The pattern runs only if the text holds one of these: in lower case, with no spaces or quotes, and `:` for `=`.
    clues: tuple[str, ...]
    pattern: str  # Replaced whole, or only its group `value`.
    confirms: Callable[[re.Match[str]], bool] | None = None
    # For a pattern that is slow to try at every position: each match begins with one of these, in any case.
    openings: tuple[bytes, ...] = ()


_PLACEHOLDER = re.compile(r"\$[A-Z_]+|\$\{?[a-z_]+\}?|\$[({].*|\{.*\}|<.*>|%\(?\w+[%)]s?|\[REDACTED\]?|[*.…xX]+")
_CODE = re.compile(r"[&*]?[A-Za-z_][\w.:?]*[(\[{<].*|(?:[A-Za-z_]+\.)+[A-Za-z_]+[)\]}]*")
_NOT_A_VALUE = re.compile(
    r"(?i)(?:true|false|none|null|nil|undefined|str|string|bytes|int|bool|boolean|any|text|optional|required|secretstr"
    r"|await|new|must|should|the|a|an|is|not|your|yes|no|password|token|secret|api_?key)\W*"
)


def _is_literal(match: re.Match[str]) -> bool:
    return not _PLACEHOLDER.fullmatch(match["value"])


def _is_assigned_secret(match: re.Match[str]) -> bool:
    """Tell `DB_PASSWORD=swordfish` from `password: str`, `token = next_token()` and "the secret: patience"."""
    value = match["value"]
    if not _is_literal(match):
        return False
    if match["quote"]:
        return True
    if _NOT_A_VALUE.fullmatch(value):
        return False
    if match["sign"] == "=" and match["name"].isupper():
        return True
    if _CODE.fullmatch(value):
        return False
    if match["sign"] == "=" or "p" in match["name"][0].lower() or match["name"].isupper():
        return True
    return len(value) >= 20 or (len(value) >= 6 and any(character.isdigit() for character in value))


def _is_not_a_word(match: re.Match[str]) -> bool:
    return _is_literal(match) and bool(re.search(r"[\d!@#$%^&*+=]", match["value"]))


_START = r"(?<![A-Za-z0-9])"
_URL_SAFE = "[A-Za-z0-9_-]"
# Quoted, perhaps inside a JSON string, where the quotes are escaped; or bare.
_VALUE = (
    r"""(?:[bru]?(?P<quote>\"{3}|\\?["'`]))?"""
    r"""(?P<value>(?(quote)(?:(?!(?P=quote))(?:\\.|[^\n]))++|[^\s"'`=>](?:[^\s"'`,;]|[,;](?=[^\s"'`]))*+))"""
)
_SUFFIXED = ("password_", "secret_", "token_", "key_")
_KINDS_OF_KEY = "api|access|private|auth|signing|encryption|license|account|master|app|client|service"
_SECRET_NAME_OPENINGS = tuple(f"pass|pwd|secret|token|credential|key|{_KINDS_OF_KEY}".encode().split(b"|"))
_SECRET_NAME = (
    r"pass(?:word|wd|phrase)|(?<=[_.-])(?:pass|pwd)|(?<=;)pwd|secret(?:[_-]?key(?:[_-]?base)?)?|token|credentials?"
    rf"|(?:{_KINDS_OF_KEY})[_-]?key"
    r"|(?-i:(?<=[A-Z]_)(?<!PRIMARY_)(?<!FOREIGN_)(?<!CACHE_)(?<!SORT_)KEY|(?<![A-Za-z-])PASS(?==))"
)

KEYS = (
    Secret(
        "private key",
        ("privatekey",),
        # The header alone, quoted in a sentence, is no key.
        r"""(?s)-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----(?!["'`][.,]? [a-z]{1,12}[ .,])"""
        r".*?(?:-----END [A-Z0-9 ]{0,60}-----|\Z)",
    ),
)
# Each is a long run of letters, digits, `_`, `-` and `.`, which most texts do not have.
TOKENS = (
    Secret("AWS access key", ("akia", "asia"), _START + r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Z0-9])"),
    Secret("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{20,}"),
    Secret("GitHub fine-grained token", ("github_pat_",), r"github_pat_\w{20,}"),
    Secret("GitLab token", ("glpat-", "glrt-", "gldt-"), r"gl(?:pat|rt|dt)-[\w-]{20,}(?:\.[\w-]+)*"),
    Secret(
        "OpenAI or Anthropic key",
        ("sk-",),
        _START + rf"sk-(?:(?:ant|proj|svcacct|admin|or)-{_URL_SAFE}{{16,}}|[A-Za-z0-9]{{20}}{_URL_SAFE}*)",
    ),
    Secret("Stripe key", ("k_live_", "k_test_", "whsec_"), r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    Secret("Slack token", ("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    Secret("Google key", ("aiza", "gocspx-", "ya29."), rf"(?:AIza|GOCSPX-|ya29\.){_URL_SAFE}{{24,}}"),
    Secret("npm token", ("npm_",), r"npm_[A-Za-z0-9]{30,}"),
    Secret("PyPI token", ("pypi-ag",), rf"pypi-Ag{_URL_SAFE}{{30,}}"),
    Secret("Hugging Face token", ("hf_",), _START + r"hf_[A-Za-z0-9]{30,}"),
    Secret("SendGrid key", ("sg.",), _START + rf"SG\.{_URL_SAFE}{{16,40}}\.{_URL_SAFE}{{16,}}"),
    Secret("DigitalOcean token", ("_v1_",), r"do[opr]_v1_[a-f0-9]{40,}"),
    Secret("Shopify token", ("shpat_", "shpca_", "shpss_"), r"shp(?:at|ca|ss)_[a-fA-F0-9]{32,}"),
    Secret("Docker token", ("dckr_pat_",), rf"dckr_pat_{_URL_SAFE}{{20,}}"),
    Secret("Vault token", ("hvs.", "hvb."), rf"hv[sb]\.{_URL_SAFE}{{24,}}"),
    Secret("age key", ("age-secret-key-1",), r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    Secret(
        "other vendors' keys",
        ("xai-", "gsk_", "pplx-", "lin_api_", "sbp_", "ntn_", "phx_", "dapi"),
        _START + r"(?:xai-|gsk_|pplx-|lin_api_|sbp_|ntn_|phx_|dapi)[A-Za-z0-9]{32,}",
    ),
    Secret("Telegram bot token", (":aa",), rf"(?<!\d)\d{{8,10}}:AA{_URL_SAFE}{{30,}}"),
    Secret("JSON Web Token", ("eyj",), rf"(?<!{_URL_SAFE})eyJ{_URL_SAFE}{{8,}}+\.{_URL_SAFE}{{8,}}+\.{_URL_SAFE}*+"),
)
IN_CONTEXT = (
    Secret(
        "chat webhook",
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/[a-z]{1,12}|discord(?:app)?\.com/api/webhooks)/(?P<value>[\w/-]{20,})",
    ),
    Secret(
        "password in a URL",
        ("://",),
        r"""://[^\s/:"'\[]{0,200}+:(?!\d{1,5}[/?#])(?P<value>[^\s"'<>]{1,500})@""",
        _is_literal,
    ),
    Secret(
        "authorization header",
        ("authorization",),
        r"""(?i)authorization\\?["']?\s{0,3}[:=]\s{0,3}\\?["']?(?:bearer|basic|token)\s{1,3}(?P<value>[\w.~+/=-]{8,})""",
    ),
    Secret("bearer token", ("bearer",), r"(?i)bearer (?P<value>[\w.~+/=-]{20,})", _is_not_a_word),
    Secret(
        "user and password flag",
        ("curl",),
        r"""\s(?:-u|--user)[ =]["']?[^\s:]{1,100}+:(?P<value>[^\s"']++)""",
        _is_literal,
    ),
    Secret("MySQL password flag", ("mysql",), rf"mysql[^\n|;&]{{0,200}}?\s-p{_VALUE}", _is_literal),
    Secret(
        "secret flag",
        ("-password", "-token", "-secret", "-api-key"),
        rf"--(?:password|(?:[a-z]{{1,20}}-)?(?:token|secret)|api-key) (?!-|(?:flag|option|is|to|and|or)\b){_VALUE}",
        _is_literal,
    ),
    Secret(
        "assignment",
        (
            "password:",
            "passwd:",
            "phrase:",
            "pass:",
            "pwd:",
            "secret:",
            "token:",
            "key:",
            "base:",
            "credential",
            *_SUFFIXED,
        ),
        rf"""(?i)(?P<name>{_SECRET_NAME})(?-i:(?<=[A-Z])_(?:\d+|PROD\w*|DEV|STAGING|TEST|LOCAL|OLD|NEW))?+"""
        r"""\\?["'`]?\]?(?:\*\*)?(?:: ?(?:str|string|String)(?= ?=))?+"""
        rf"""(?P<sign>[ \t]{{0,20}}+(?::=|=>|[:=])(?![=:])(?:\*\*(?= ))?+[ \t]{{0,20}}+){_VALUE}""",
        _is_assigned_secret,
        _SECRET_NAME_OPENINGS,
    ),
    Secret(
        "SQL password",
        ("password", "identifiedby"),
        r"(?:PASSWORD|IDENTIFIED BY|with password|identified by) '(?P<value>[^'\n]{1,200})'",
        _is_literal,
    ),
    Secret(
        "XML element",
        ("</password", "</secret", "</token", "</apikey"),
        r"(?i)<(password|secret|token|apikey)>(?P<value>[^<]{1,500})</\1>",
        _is_literal,
    ),
    Secret(
        "password in a sentence",
        ("passwordis", "passphraseis"),
        rf"(?i)pass(?:word|phrase) is {_VALUE}",
        _is_not_a_word,
    ),
)
SECRETS = KEYS + TOKENS + IN_CONTEXT

# However they are written together, a random-looking value that follows one of these words is a secret.
TELLING_WORDS = (b"pass", b"pwd", b"secret", b"token", b"key", b"auth", b"cookie", b"sig=", b"login", b"redis-cli")
_LINKING_WORD = r"(?:is|value|str|string|session|default|to|as|b|-[pa]|-u [^\s]{1,40})(?![A-Za-z0-9])"
VALUE_AFTER_TELLING_WORD = re.compile(
    rf"(?!author(?!iz)|keyb|keyw|passe[ds]|passing|tokeni)[A-Za-z_-][\w-]{{1,30}}+"
    rf"(?:[^A-Za-z0-9]{{1,12}}?{_LINKING_WORD}){{0,3}}"
    r"(?:[^A-Za-z0-9]{0,24}+)(?P<value>[A-Za-z0-9][A-Za-z0-9+/_!@#%^&*=-]{7,}+)",
    re.ASCII,
)


def looks_random(value: str) -> bool:
    """Digits, capitals and small letters follow each other as in no word or name. A hash or a UUID has no capitals."""
    sample = value[:64]
    if not (re.search("[A-Z]", sample) and re.search("[a-z]", sample) and re.search(r"\d", sample)):
        return False
    return len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", sample)) >= len(sample) * 0.35
