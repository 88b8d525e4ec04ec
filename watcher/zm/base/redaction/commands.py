"""Secrets on a command line that only the program's own conventions mark, as in `redis-cli -a`."""

import re
from typing import NamedTuple

from zm.base.redaction.english import SENTENCE_WORDS
from zm.base.redaction.names import mentions_secret
from zm.base.redaction.values import Shape, Span, Value, compiled, shape_of, value_at, whole


class Convention(NamedTuple):
    programs: str  # Separated by commas. A program's name may go on, as `mysql` does in `mysqldump`.
    before: str  # A pattern for the arguments that come right before the secret.
    lowest: Shape = Shape.WORDS


_WORD = r"[^\s|;&-][^\s|;&]{0,100}+ +"
_FLAGS = r"(?:-[\w-]{1,20}+ +){0,6}"
_USER = r"""["']?[^\s:%,"']{0,100}+"""
CONVENTIONS = (
    Convention("mysql,mariadb,7z,unrar,rar a", r"-h?p(?!rint|ath|rune|erm)(?=\S)"),
    Convention("sshpass", r"(?<=sshpass )-p ?"),
    Convention("cqlsh,twine,login,xfreerdp,signtool", r"-p |/p[ :]"),
    Convention("mongo", r"-p(?: |(?!ort|ass))"),
    Convention("sqlcmd,bcp,isql,osql,mosquitto_,ipmitool", r"-P ?"),
    Convention("zip,security import", r"-P "),
    Convention("redis-cli,valkey-cli", r"(?:-a|AUTH|auth) "),
    Convention("ldap", r"-w "),
    Convention("add-generic-password,add-internet-password", r"-w "),
    Convention("unlock-keychain,create-keychain", r"-p "),
    Convention("ssh-keygen", r"-[NP] "),
    Convention("openssl", r"-[kK] |-hmac |-pass\w{0,3} [\"']?pass:"),
    Convention("apksigner", r"pass:"),
    Convention("nuget", r"-k |setapikey ", Shape.PASSWORD),
    Convention("snmp", r"(?:-[cAX]|community) ", Shape.PASSWORD),
    Convention(
        "curl",
        rf"""(?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =])"""
        rf"""(?:["'][^\s:"']{{0,100}}+:([^"'\n]{{1,200}})["']|{_USER}:(?!\d+\b))""",
    ),
    Convention("http ,https ,xh ", rf"(?:-a|--auth)[ =]{_USER}:"),
    Convention("smbclient,rpcclient,smbget", rf"(?:-U ?|--user=){_USER}%"),
    Convention("lftp", rf"-u {_USER},"),
    Convention("sqlplus,expdp,impdp,rman,sqlldr", r"(?:userid=)?\w{1,60}/(?=[\"']|(\S{1,100}(?=@)|\S{1,100}))"),
    Convention("connect ,conn ", r"\w{1,60}/([^\s/]{1,100})@"),
    Convention("db2 connect", r"using "),
    Convention("gitlab-runner", r"-r ", Shape.PASSWORD),
    Convention("htpasswd", rf"-\w{{0,4}}(?:b\w{{0,4}} +{_FLAGS}){_WORD}(?:{_WORD})?(?=\S+\s*(?:$|[|>;&\n]))"),
    Convention("rabbitmqctl", rf"(?:add_user|change_password|authenticate_user) +{_WORD}"),
    Convention("net user", rf"(?<=net user ){_WORD}(?!/)", Shape.PASSWORD),
    Convention("wpa_passphrase", rf"(?<=wpa_passphrase ){_WORD}", Shape.PASSWORD),
    Convention("mysqladmin,nmcli", r"(?:password|wifi-sec\.psk) "),
    Convention("vault", rf"(?:login|unseal) +{_FLAGS}", Shape.PASSWORD),
    Convention("secret set,secrets set,put-parameter", r"(?:--body|-b|--value)[ =]"),
    Convention("create secret", r"--from-literal[ =][\"']?[\w.-]{1,60}=", Shape.PASSWORD),
    Convention("sudo -s,passwd,kinit", r"<<< ?"),
    Convention("composer config", rf"(?:-g +)?http-basic\.{_WORD}{_WORD}"),
    Convention("bundle config", r"\w[\w.-]{0,60}:", Shape.PASSWORD),
    Convention("mc alias", rf"set +(?:{_WORD}){{3}}"),
)
_COMMAND = re.compile(r"""(?>(?:[^\n|;&"'\\]|"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|\\\r?\n|\\.|["']|&(?=\w)){0,300})""")


def after_program(text: str, start: int, program: str, convention: Convention) -> list[Span]:
    command = _COMMAND.match(text, start, start + 500)
    assert command
    # Where the program's name comes again, the rest is read from there.
    again = text.find(f" {program}", start, command.end())
    spans = []
    for match in compiled(rf"(?<=\s)(?:{convention.before})").finditer(text, start, command.end()):
        if 0 <= again < match.start() - 1 - len(program):
            break
        value = Value(match[1], *match.span(1), "") if match.lastindex else value_at(text, match.end())
        if value and _is_argument(value, convention.lowest):
            spans.append(whole(text, value))
    return spans


def _is_argument(value: Value, lowest: Shape) -> bool:
    shape = shape_of(value)
    if shape < lowest or value.text.startswith("-"):
        return False
    if shape > Shape.WORDS or value.quote:
        return True
    is_port = re.fullmatch(r"\d{1,5}(?::\d+)?", value.text)
    return not (is_port or value.text in SENTENCE_WORDS or (value.text.isupper() and mentions_secret(value.text)))


_USER_FLAG = re.compile(r"\s(?:-[uU]|--user(?:name)?)[ =]\S")
_SEPARATOR = re.compile(r"(?<!\\)\n|[|;&] ")
_PORT_OR_PATH = re.compile(r"[\d:.-]+(?:/\w+)?|.*/.*|\$.*")


def after_password_flag(text: str, start: int) -> Span | None:
    """In any program, `-p` beside a flag for the user gives a password, unless it gives a port or a path."""
    value = value_at(text, start + len(" -p "))
    if not value or _PORT_OR_PATH.fullmatch(value.text) or not _is_argument(value, Shape.WORDS):
        return None
    before = _SEPARATOR.split(text[max(0, start - 200) : start])[-1]
    after = _SEPARATOR.split(text[value.end : value.end + 60])[0]
    if shape_of(value) is Shape.WORDS:
        # For MySQL, a word after `-p` and a space is the database.
        follows_user = re.search(r"\s(?:-[uU]|--user(?:name)?)[ =]\S+\Z", before)
        return value.span if follows_user and not re.search("mysql|maria", before) else None
    return whole(text, value) if _USER_FLAG.search(before + after) else None


def after_token_flag(text: str, start: int) -> Span | None:
    value = value_at(text, start + len(" -t "))
    is_token = value and re.fullmatch(r"[A-Za-z0-9]{20,}", value.text) and shape_of(value) is Shape.RANDOM
    return whole(text, value) if value and is_token else None


def after_user_flag(text: str, start: int) -> Span | None:
    """In any program, `-u name:value` gives a password if the value looks like one."""
    user = compiled(rf" (?:-u|--user)[ =]{_USER}:(?!//)").match(text, start)
    value = user and value_at(text, user.end())
    return whole(text, value) if value and _is_argument(value, Shape.PASSWORD) else None


READERS_OF_SECRETS = (
    "chpasswd",
    "sudo -s",
    "-stdin",
    "--stdin",
    "--with-token",
    "kinit",
    "secret put",
    "secret set",
    "secret create",
    "--data-file=-",
)
_PIPED = re.compile(r"(?:echo|printf)(?: -[ne]| ['\"]%s['\"])? (?=[^|\n]{1,200}\|[^|\n]{0,150}\Z)")


def piped_in(text: str, start: int) -> Span | None:
    """`echo X | sudo -S`: the clue at `start` belongs to a program that reads a secret from its standard input."""
    echo = _PIPED.search(text, max(0, start - 350), start)
    if not (value := echo and value_at(text, echo.end())):
        return None
    if text.startswith("chpasswd", start):
        password = value.text.partition(":")[2]
        value = Value(password, value.end - len(password), value.end, value.quote)
    return whole(text, value) if _is_argument(value, Shape.WORDS) else None
