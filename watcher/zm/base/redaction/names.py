"""Judges how strongly a name, such as `DB_PASSWORD`, `apiKey` or `max_tokens`, says that its value is a secret."""

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from zm.base.redaction.values import Shape, word_set


class Strength(Enum):
    PASSWORD = 1  # Whatever a person may have chosen.
    SECRET = 2  # `api_key`, `client_secret`
    LIKELY = 3  # `token` and `auth`, which have other meanings too.
    POSSIBLE = 4  # `key` and `session`, which mostly have other meanings.

    @property
    def assigned(self) -> Shape:
        """The lowest shape that is a secret when the syntax plainly gives the value to the name."""
        return (Shape.WORDS, Shape.WORDS, Shape.PASSWORD, Shape.HEX)[self.value - 1]

    @property
    def nearby(self) -> Shape:
        """The lowest shape that is a secret when the value merely follows the name."""
        return (Shape.PASSWORD, Shape.PASSWORD, Shape.HEX, Shape.RANDOM)[self.value - 1]


class Name(NamedTuple):
    text: str
    start: int
    end: int
    strength: Strength

    @property
    def is_foreign(self) -> bool:
        """The words around such a name are in a language whose adjectives and particles the rules do not know."""
        return self.text in FOREIGN_PASSWORDS or self.text in FOREIGN_KEYS


ENGLISH_PASSWORDS = word_set("password passwd passphrase passcode pswd psw pword psk mnemonic")
FOREIGN_PASSWORDS = word_set(
    """passwort kennwort wachtwoord contraseña contrasena senha palavra-passe mdp lösenord passord adgangskode
    kodeord salasana hasło haslo heslo jelszó jelszav şifre sifre parola lozinka geslo slaptažodis contrasenya
    pasvorto пароль пароля паролем парола лозинка κωδικός סיסמה סיסמא המרור المرور رمز गुप्तशब्द पासवर्ड รหัสผ่าน
    密码 密碼 口令 パスワード 暗証番号 비밀번호 비번 암호 패스워드"""
) | {"mot de passe", "mật khẩu", "kata sandi", "كلمة السر"}
FOREIGN_KEYS = word_set(
    """schlüssel clé clave chave chiave sleutel klucz nyckel anahtar jeton ключ токен секрет 密钥 秘钥 金鑰 令牌
    キー トークン 토큰 키 zugangsdaten zugangscode identifiants credenciales credenciais"""
)
# Names that are no single identifier, with their strength.
PHRASES = {
    **dict.fromkeys(
        (*FOREIGN_PASSWORDS, "seed phrase", "recovery phrase", "secret phrase", "pass phrase"), Strength.PASSWORD
    ),
    **dict.fromkeys((*FOREIGN_KEYS, "recovery code", "backup code", "access code", "access_code"), Strength.LIKELY),
}
# These are found inside longer words too, as in `PGPASSWORD` and `authtoken`.
STEMS = ENGLISH_PASSWORDS | word_set("pass pw secret token key cred auth salt cookie signature bearer")
# These count only as words of their own.
SHORT_WORDS = word_set("pat pin sig jwt hmac otp pepper seed dsn login community")

_LIKELY = word_set(
    """token auth authorization credential credentials creds cred salt pepper bearer jwt hmac otp totp community
    passwords"""
)
_POSSIBLE = word_set("key keys tokens secrets cookie signature sig seed dsn login pat pin")
_SECRET_KINDS = word_set(
    """api access secret private priv auth signing encryption encrypt crypto license licence master app application
    client service account subscription shared preshared refresh bearer admin deploy bot oauth personal consumer
    hmac jwt aes unseal recovery activation registration webhook security write root sas"""
)
# A word before the telling one that makes the name a flag, a count or a message: `has_password`, `max_token`.
_NOT_ONE = word_set("max min num total wrong invalid bad missing forgot has is use show hide no existing")
# Kinds of key or token that are never secret, and kinds that seldom are.
_PLAIN_KINDS = word_set(
    """public pub publishable site cache partition sort foreign idempotency row range object lookup dict translation
    i18n message dedup page next continuation cursor cancel cancellation design pad eos bos unk sep cls mask start
    end stop recv"""
)
_DOUBTFUL_KINDS = word_set("hash storage map routing group host sync input output session")
# A word after the telling one that makes the name about the secret: `password_length`, `TOKEN_URL`.
_ABOUT = word_set(
    """id ids arn name names url uri endpoint path file filename dir folder ref type kind format length len size
    count limit min max ttl timeout expiry expires expiration lifetime age at time date header field label prompt
    hint policy pattern regex prefix suffix version algorithm alg method mode provider source store enabled required
    error message fingerprint thumbprint checksum sha sha256 digest etag commit index column param alias usage stdin
    env var command cmd helper encoder encryption strength manager issuer audience mgr class py js ts tsx go rs rb
    java md json yaml yml txt html pub"""
)
# The same in prose: "the password policy", "token usage".
TOPIC = re.compile(
    r" (?:polic(?:y|ies)|manager|form|page|screen|column|rules?|hashing|rotation|scanning|usage|count|limit|length"
    r"|strength|endpoint|reset (?:email|mail|form|page|flow|template))(?=[ .,:])"
)
# A word after the telling one that only says which secret: `DB_PASSWORD_PROD`.
_WHICH = word_set(
    """prod production dev staging test local live old new admin root value string str data base b64 plain
    confirmation material"""
)
_OWNERS = word_set(
    """db database sql mysql pg postgres redis mongo smtp mail email ftp ssh ldap proxy admin root user become sudo
    wifi default auth key store require bind login vpn mqtt basic master"""
)
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_GLUED = re.compile(rf"(\w*?)({'|'.join(sorted(ENGLISH_PASSWORDS))}|pass|pwd?|secret|token|key|auth|salt)")
_GLUED_KINDS = _SECRET_KINDS | _OWNERS
_OTHER_PASSES = word_set(
    """by com encom sur tres over under multi low high band sub render shadow ssh ask get last kee one two first
    second single final next should must all fastcgi uwsgi grpc"""
)


def words_of(name: str) -> list[str]:
    """Split `PGPASSWORD`, `db.apiKey` and `authtoken2` into the words that they are made of."""
    words: list[str] = []
    for word in map(str.lower, _WORD.findall(name)):
        glued = _GLUED.fullmatch(word.rstrip("0123456789"))
        if glued and (not glued[1] or glued[1] in _GLUED_KINDS or glued[2] not in ("key", "auth", "salt", "pw")):
            words += filter(None, glued.groups())
        else:
            words.append(word)
    return words


def mentions_secret(identifier: str) -> bool:
    """Whether a value reads as the name of a variable that holds a secret, as `hashedPassword` does."""
    words = {word.lower().rstrip("0123456789") for word in _WORD.findall(identifier)}
    return not words.isdisjoint(_VARIABLE_WORDS) and not _UNLIKE_A_VARIABLE.search(identifier)


_UNLIKE_A_VARIABLE = re.compile(r"\d\d|\d[a-z]|[^\w.$-]|^[A-Z][a-z]\w*\d$|^(?:[Ss]uper|My|[Tt]op|[Vv]ery)")
_VARIABLE_WORDS = ENGLISH_PASSWORDS | _LIKELY | _POSSIBLE | word_set("pass pw pwd secret apikey hash hashed")


@lru_cache(maxsize=1024)
def strength_of(name: str) -> Strength | None:
    """The last telling word decides, with the word before it and the words after it."""
    words = words_of(name)
    for index in reversed(range(len(words))):
        before, after = words[index - 1] if index else "", words[index + 1 :]
        if strength := _strength_of_word(words[index], before, name.isupper()):
            break
    else:
        return None
    if all(word in _WHICH or word.isdigit() for word in after):
        return strength
    if words[index:] == ["secret", "id"]:
        return Strength.POSSIBLE  # For Vault it is the secret itself.
    if not _ABOUT.isdisjoint(after):
        return None
    if words[index] == "pass":
        return Strength.POSSIBLE
    if strength is Strength.PASSWORD or (name.isupper() and strength is not Strength.POSSIBLE):
        return Strength.LIKELY
    return None if strength is Strength.POSSIBLE else Strength.POSSIBLE


def _strength_of_word(word: str, before: str, is_upper_case: bool) -> Strength | None:
    if before in _NOT_ONE or (word in ("key", "keys", "token") and before in _PLAIN_KINDS):
        return None
    if word in ENGLISH_PASSWORDS or word in ("pw", "pwd"):
        return Strength.PASSWORD
    if word == "pass":
        if before in _OTHER_PASSES or (before == "proxy" and not is_upper_case):
            return None
        return Strength.PASSWORD if not before or before in _OWNERS or is_upper_case else Strength.LIKELY
    if word == "secret" or (word in ("key", "token") and before in _SECRET_KINDS):
        return Strength.SECRET
    if (word == "auth" and before in _OWNERS) or (word == "token" and before == "session"):
        return Strength.SECRET
    if word == "key" and before in _DOUBTFUL_KINDS:
        return Strength.POSSIBLE
    if word in _LIKELY or (word in ("key", "pat") and before and is_upper_case):
        return Strength.LIKELY
    if word == "code" and before == "auth":
        return Strength.LIKELY
    return Strength.POSSIBLE if word in _POSSIBLE else None
