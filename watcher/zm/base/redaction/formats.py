"""Secrets that are known by their format alone. Each has its example in the tests."""

import re
from collections.abc import Iterator

from zm.base.redaction.values import Span, compiled, looks_random

_BODY = "[A-Za-z0-9_-]"
VENDOR_TOKENS = {
    "AWS access key": r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Z0-9])",
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{20,}",
    "GitHub fine-grained token": r"github_pat_\w{20,}",
    "GitLab token": r"gl(?:pat|rt|dt|ptt|cbt|oas|agent)-[\w-]{20,}(?:\.[\w-]+)*",
    "OpenAI or Anthropic key": rf"sk-(?:(?:ant|proj|svcacct|admin|or|lf)-{_BODY}{{16,}}|[A-Za-z0-9]{{20}}{_BODY}*)",
    "Stripe key": r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    "Slack token": r"(?:xox[abcdeprs]|xapp)-[A-Za-z0-9-]{10,}",
    "Google key": rf"(?:AIza|GOCSPX-|ya29\.){_BODY}{{24,}}(?:\.{_BODY}+)*",
    "npm token": r"npm_[A-Za-z0-9]{30,}",
    "PyPI token": rf"pypi-Ag{_BODY}{{30,}}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{30,}",
    "SendGrid key": rf"SG\.{_BODY}{{16,40}}\.{_BODY}{{16,}}",
    "DigitalOcean token": r"do[opr]_v1_[a-f0-9]{40,}",
    "Shopify token": r"shp(?:at|ca|ss|pa)_[a-fA-F0-9]{32,}",
    "Docker token": rf"dckr_pat_{_BODY}{{20,}}",
    "Vault token": rf"hv[sbr]\.{_BODY}{{24,}}",
    "age key": r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    "other vendors' keys": (
        r"(?:xai-|gsk_|pplx-|lin_api_|sbp_|sb_secret_|ntn_|secret_|phx_|dapi|r8_|glsa_|glc_|sntry[su]_|dp\.(?:st|pt)\."
        r"|pscale_(?:tkn|pw)_|tskey-|PMAK-|NRAK-|ATATT|ATBB|figd_|nfp_|pul-|rubygems_|sq[apu]_|sq0(?:atp|csp)-|lsv2_"
        r"|xkeysib-|nvapi-|tvly-|pcsk_|fo1_|bkua_|CCIPAT_|sk_|key-)"
        rf"(?=(?:{_BODY}{{0,20}}[_.-])?[A-Za-z]{{0,30}}\d)(?=(?:[\w.-]{{0,20}}[_.-])?[A-Za-z0-9]{{20}})[\w.=-]{{29,}}[\w=]"
    ),
    "Telegram bot token": rf"AA(?<=\d{{8}}:AA){_BODY}{{30,}}",
    "JSON Web Token": rf"eyJ(?<!{_BODY}eyJ){_BODY}{{8,}}+\.{_BODY}{{8,}}+\.{_BODY}*+(?:\.{_BODY}{{8,}}+)*",
}
_ANY_TOKEN = f"(?a:{'|'.join(VENDOR_TOKENS.values())})"
# A token starts a word, or follows an escape such as `\n` or `%20`.
_WHOLE_TOKEN = rf"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%[0-9A-F]{{2}})|(?=gh[pousr]_)){_ANY_TOKEN}"
_TOKEN_CHARACTERS_AS_X = bytes(
    ord("x") if byte < 128 and (chr(byte).isalnum() or chr(byte) in "_-.=") else ord(" ") for byte in range(256)
)
_SHORTEST_TOKEN = b"x" * 20
_VARIABLE = re.compile(r"([A-Z][A-Z0-9_]{2,60})=[\"']?([A-Za-z0-9+/_.-]{24,}+=*)(?![^\s\"'`;])")
_NAMES_AN_IDENTIFIER = re.compile(
    r"ID|SHA|HASH|SUM|DIGEST|PUB|PRINT|REV|VERSION|NAME|NONCE|SITE|PATH|DIR|ADDR|URL|REF|MD5|TAG|TRACE|ZONE|ACCOUNT"
)


def tokens(text: str) -> Iterator[Span]:
    """Each token is a long run of letters and digits. Finding those first spares the patterns most of the text."""
    runs = text.encode("ascii", "replace").translate(_TOKEN_CHARACTERS_AS_X) + b" "
    end = 0
    while (start := runs.find(_SHORTEST_TOKEN, end)) >= 0:
        end = runs.find(b" ", start)
        if compiled(_ANY_TOKEN).search(text, start, end):  # Several times as fast, since it starts with no lookbehind.
            yield from (token.span() for token in compiled(_WHOLE_TOKEN).finditer(text, start, end))
        # An environment variable with a random value is a secret, unless its name says that it is something else.
        if text[start - 2 : start] in ('="', "='") or "=" in text[start : start + 60]:
            variable = _VARIABLE.search(text, max(0, start - 40) if text[start - 1] in "\"'" else start, end + 200)
            if variable and not _NAMES_AN_IDENTIFIER.search(variable[1]) and _is_key(variable[2][:120]):
                yield variable.span(2)


def _is_key(value: str) -> bool:
    is_mixed = not value.islower() and not value.isupper() and looks_random(value)
    return is_mixed or bool(re.fullmatch("[0-9a-f]{32}", value))
