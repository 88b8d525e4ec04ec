import hashlib
import json
import random
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.redaction_forms import FOLDER, Form, forms_in, texts_in
from zm.base import redaction
from zm.base.ids import derived_id
from zm.base.redaction import REDACTED, RULES_VERSION, redact
from zm.base.redaction.commands import CONVENTIONS
from zm.base.redaction.formats import VENDOR_TOKENS
from zm.base.redaction.positions import POSITIONS
from zm.base.redaction.scan import CLUES, clues_in
from zm.base.text import clip

# Assembled here, so that scanners leave the repository alone.
BODY = "q7Zk2Lw9" * 5
KEY_HEADER = "-----BEGIN " + "RSA PRIVATE KEY-----"

# By rule: the secret, and texts around it with {} in its place.
EXAMPLES = {
    "private key": (f"{KEY_HEADER}\n{BODY}\n-----END RSA PRIVATE KEY-----", ["{}"]),
    "AWS access key": ("AKIA" + BODY[:16].upper(), ["{}"]),
    "GitHub token": ("ghp_" + BODY, ["{}"]),
    "GitHub fine-grained token": ("github_pat_" + f"{BODY}_{BODY}", ["{}"]),
    "GitLab token": ("glpat-" + BODY, ["{}"]),
    "OpenAI or Anthropic key": ("sk-ant-" + f"api03-{BODY}-_{BODY}", ["{}"]),
    "Stripe key": ("sk_live_" + BODY, ["{}"]),
    "Slack token": ("xoxb-" + f"1234-{BODY}", ["{}"]),
    "Google key": ("AIza" + BODY[:35], ["{}"]),
    "npm token": ("npm_" + BODY, ["{}"]),
    "PyPI token": ("pypi-Ag" + BODY, ["{}"]),
    "Hugging Face token": ("hf_" + BODY, ["{}"]),
    "SendGrid key": ("SG." + f"{BODY[:22]}.{BODY}", ["{}"]),
    "DigitalOcean token": ("dop_v1_" + "a1" * 32, ["{}"]),
    "Shopify token": ("shpat_" + "a1" * 16, ["{}"]),
    "Docker token": ("dckr_pat_" + BODY, ["{}"]),
    "Vault token": ("hvs." + BODY, ["{}"]),
    "age key": ("AGE-SECRET-" + "KEY-1" + "Q7" * 29, ["{}"]),
    "other vendors' keys": ("gsk_" + BODY, ["{}"]),
    "Telegram bot token": ("AA" + BODY, ["123456789:{}"]),
    "JSON Web Token": (f"eyJ{BODY}.eyJ{BODY}.{BODY}", ["{}"]),
    "PuTTY key": (f"{BODY}\n{BODY}", ["Private-Lines: 2\n{}\nPrivate-MAC: 0"]),
    "Base64 of a private key": ("LS0tLS1CRUdJTi" + "BSU0Eg" + BODY, ["{}"]),
    "password hash": ("$2b$12$" + BODY, ["ann:{}:19000"]),
    "token in a URL": (BODY, ["https://{}@example.com/a.git", "https://{}:@example.com"]),
    "key in a URL's path": (BODY, ["https://mainnet.infura.io/v3/{}"]),
    "other webhook": (BODY, ["https://example.com/hooks/{}"]),
    "Telegram bot in a URL": (BODY, ["https://example.com/bot123456789:{}/getMe"]),
    "code in a URL": (BODY, ["https://example.com/back?code={}&state=1"]),
    "session cookie": (BODY, ["JSESSIONID={}", "Cookie: theme=dark; visit={}; lang=en"]),
    "key that is called an id or a hash": ("0a1b" * 8, ["?appid={}", "api_hash = '{}'"]),
    "Basic credentials being encoded": ("swordfish", ["btoa('ann:{}')"]),
    "Go data source": ("swordfish", ["app:{}@tcp(db:3306)/shop"]),
    "Oracle data source": ("sword@fish", ["jdbc:oracle:thin:scott/{}@db:1521/x"]),
    "pgpass line": ("swordfish", ["db:5432:shop:app:{}"]),
    "SQL user": ("swordfish", ["CREATE USER app IDENTIFIED BY '{}';"]),
    "Oracle user": ("swordfish9", ["CREATE USER app IDENTIFIED BY {};"]),
    "SQLCipher key": ("swordfish", ["PRAGMA key = '{}';"]),
    "secure parameter": ("swordfish", ['"Type": "SecureString",\n"Value": "{}"']),
    "user and password as arguments": ("swordfish9", ["authenticate('ann', '{}')"]),
    "user and password as certain arguments": ("swordfish", ["HTTPBasicAuth(user, '{}')"]),
    "password in a connection call": ("swordfish9", ["new PDO($dsn, 'root', '{}')"]),
    "key of a client": (BODY, ["new SearchClient('{}')"]),
    "signing key": ("swordfish", ["jwt.sign(claims, '{}')"]),
    "Kubernetes manifest": ("swordfish", ['kind: Secret\ndata:\n  db: "{}"\n', '\ndata:\n  db: "{}"\nkind: Secret']),
    "webhook": (f"T01/B02/{BODY}", ["https://hooks.slack.com/services/{}"]),
    "password in a URL": ("p@ss/w0rd", ["postgres://app:{}@db:5432/shop", "redis://:{}@cache"]),
    "authorization header": ("dXNlcjpwYXNz==", ["Authorization: Basic {}", '"authorization": "Bearer {}"']),
    "bearer token": (BODY, ["send Bearer {}"]),
    "user and password flag": ("hunter", ["curl -s -u admin:{} localhost"]),
    "MySQL password flag": ("hunter", ["mysql -u root -p{} shop"]),
    "program's own convention": (
        "swordfish",
        [
            "sshpass -p {} ssh ann@host",
            "sqlplus scott/{}@orcl",
            "security add-generic-password -a ann -w {}",
            "security unlock-keychain -p {}",
            "mc alias set local http://minio:9000 ann {}",
        ],
    ),
    "secret flag": ("hunter", ["login --password {} --verbose", "run --auth-token '{}'"]),
    "assignment": (
        "swordfish9",
        [
            "DB_PASSWORD={}",
            "export AWS_SECRET_ACCESS_KEY={} &&",
            "STRIPE_KEY={}",
            "password: {}",
            "api_key = '{}'",
            '{{"clientSecret": "{}"}}',
            '{{\\"token\\":\\"{}\\"}}',
            "env['API_TOKEN'] = `{}`",
            "secret := {}",
            "Server=db;Pwd={}",
            "--password={}",
            "DB_PASSWORD_PROD={}",
            "PASS={}",
            "password: str = '{}'",
            "password = b'{}'",
            "**Password:** {}",
            "`API_KEY`: {}",
        ],
    ),
    "SQL password": ("swordfish", ["CREATE USER app WITH PASSWORD '{}';"]),
    "XML element": ("swordfish", ["<password>{}</password>"]),
    "password in a sentence": ("hunter2", ["the password is {}"]),
}

ORDINARY = [
    "max_tokens: 1200 and token_count=7",
    "def login(password: str, token: Token | None = None)",
    "token = next_token(stream)",
    "password = request.form.password",
    "if token == other:",
    "API_KEY=$API_KEY and PASSWORD=${PASSWORD} and token: ${{ secrets.TOKEN }}",
    "The secret: patience.",
    "the password is hashed with argon2",
    "the task-management-and-scheduling-service uses sk-learn",
    "see https://example.com:8080/a@b and git@example.com:acme/shop.git",
    "commit 751bff37182d3f1213fa05d7196b954e230abad9, id 7af65cbc-b16e-47d6-a4c0-22d20e9065f7",
    "primary key: id, and PRIMARY KEY (id)",
    "Wrap it in a `<private>` tag, as with `-----BEGIN PRIVATE KEY-----` lines.",
    "--- PASS: TestBase64Token2Parts, key TestSha256Digest, token id 751bff37182d3f1213fa05d7196b954e",
    "PASSWORD_MIN_LENGTH=12 and PRIMARY_KEY=id",
    "a bearer token goes in the header",
    "**Auth:** Web3Auth for wallets",
    "Call fetch(url, { credentials: 'include' }) in the widget.",
    "The credentials live in profile prod2024",
    "The password reset template is welcome2024",
    "Main session: 2f7266a8-8348-4bc8-8a13-e0fecf1d0bce",
    "git cat-file -p 28954ce93aa3bda4716766724db5956014e22e3c | wc -l",
    "Uw wachtwoord is gewijzigd.",
]

FORMS = [form for path in sorted(FOLDER.glob("*-secret.txt")) for form in forms_in(path)]
HARMLESS = [text for path in sorted(FOLDER.glob("*-harmless.txt")) for text in texts_in(path)]
# The samples that the rules get wrong today, by how they start.
KNOWN_MISSES = (
    "setx OPENWEATHER_APPID",
    "user, password =",
    "<keyMaterial>",
    "user ann on",
    "crypto isakmp",
    '"ann" "md5',
    "> Authorization: Digest",
    "Your verification code",
    "LICENSE=",
    '{"access":',
    "the door code",
    "Secret Santa",
    "users:\n  - {name",
    "codecov -t",
    "wpa_passphrase Home",
    "token: Token2",
    "depth pass",
    "Auth: NextAuth5",
)


def test_every_rule_has_an_example():
    assert {*VENDOR_TOKENS, *(position.name for position in POSITIONS)} <= set(EXAMPLES)
    samples = [text.lower() for text in (*PIECES, *(form.text for form in FORMS))]
    for convention in CONVENTIONS:
        assert any(program in text for program in convention.programs.split(",") for text in samples), convention


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_whole_value_goes_and_its_surroundings_stay(name):
    secret, forms = EXAMPLES[name]
    for form in forms:
        for frame in ("{}", "Before {} after.", "数据\n{}\n"):
            assert redact(frame.format(form.format(secret))) == frame.format(form.format(REDACTED))


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_survives(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "form",
    [
        "- name: DB_PASSWORD\n  value: '{}'",
        "DB_PASSWORD_EU: >\n  {}",
        "os.environ.get('API_KEY', '{}')",
        "stripeKey = '{}'",
        "ENV API_KEY {}",
        "docker login -u me -p {}",
        "my api key is {}.",
    ],
)
def test_a_random_value_after_a_telling_word_goes(form):
    assert redact(form.format("Zq8xLk2Pw9vT4mNb")) == form.format(REDACTED)


def test_a_quoted_value_goes_with_its_spaces():
    assert redact('password = "correct horse battery" # old') == f'password = "{REDACTED}" # old'


@pytest.mark.parametrize("opening", ["<private>", "<PRIVATE>", KEY_HEADER])
def test_a_block_that_never_closes_goes_to_the_end(opening):
    assert redact(f"kept {opening} gone\ngone") == f"kept {REDACTED}"


def test_nested_private_blocks_go_whole():
    assert (
        redact("a <private>b\n<private>c</private> d</private> e <private>f</private>") == f"a {REDACTED} e {REDACTED}"
    )


@pytest.mark.parametrize(
    "text",
    [
        "Use List<Private> for drafts. Never cache them.",
        "Vec<Private> and Box::<Private> differ",
        "Render <Private /> there",
        "ssh to <private ip> with <private key>, then restart",
    ],
)
def test_a_look_alike_of_the_private_tag_opens_no_block(text):
    assert redact(text) == text
    assert redact(f"{text} <private>gone</private> kept") == f"{text} {REDACTED} kept"
    assert redact(f"{text} <private>gone") == f"{text} {REDACTED}"


@pytest.mark.parametrize(
    "block",
    [
        "<Private>gone</Private>",
        "<private key>gone</private>",
        "<private>gone",
        "<private why='x'>gone",
        "<Private note> gone",
    ],
)
def test_a_refusal_holds_even_against_a_word(block):
    assert redact(f"Note{block}") == f"Note{REDACTED}"


def test_the_samples_lose_their_secrets():
    leaked = [form.text for form in FORMS if form.leaks_in(redact(form.text))]
    assert [text for text in leaked if not text.startswith(KNOWN_MISSES)] == []


def test_the_harmless_samples_survive():
    assert [text for text in HARMLESS if redact(text) != text and not text.startswith(KNOWN_MISSES)] == []


def test_windows_line_ends_and_no_break_spaces_change_nothing():
    for form in FORMS:
        if not form.leaks_in(redact(form.text)):
            assert not form.leaks_in(redact(form.text.replace("\n", "\r\n") + "\r\n")), form
    assert redact("İstanbul password:\xa0hunter22") == f"İstanbul password:\xa0{REDACTED}"


@pytest.mark.parametrize(
    "form", ['password: "{}"', "DB_PASSWORD={}", "the password is {}", "postgres://app:{}@db/shop"]
)
def test_generated_passwords_go(form):
    chance, (before, after) = random.Random(1), form.split("{}")
    for _ in range(100):
        password = "".join(chance.choices(string.ascii_letters + string.digits + "!#%*@^", k=20))
        assert not Form(before, password, after).leaks_in(redact(form.format(password)))


@pytest.mark.parametrize("form", ["token={}", "api_key: '{}'", "password: |\n  {}", "Authorization: Bearer {}"])
def test_a_very_long_secret_goes_whole(form):
    assert redact(form.format(BODY * 500)) == form.format(REDACTED)


@pytest.mark.parametrize("clue", ["/webhookb2/", "/api/webhooks/", "/hooks/catch/"])
def test_a_webhooks_rule_reads_no_further_than_the_next_one(clue):
    assert redact((clue + BODY * 20) * 2) == (clue + REDACTED) * 2


@pytest.mark.parametrize("depth", [1, 2])
def test_secrets_go_from_inside_a_json_string(depth):
    text, expected = (f'é\nlogin("ann", "{secret}")\npassword: |\n  {secret}\n' for secret in ("swordfish", REDACTED))
    for _ in range(depth):
        text, expected = json.dumps(text), json.dumps(expected)
    assert redact(text) == expected


@pytest.mark.parametrize(
    ("form", "rest"),
    [("password: [REDACTED]\n  {}\nuser: ann", "hunter22"), ("db:\n  password: [REDACTED] {}", "horse battery staple")],
)
def test_what_the_first_rules_left_of_a_secret_goes(form, rest):
    assert redact(form.format(rest)) == form.format(REDACTED)


@pytest.mark.parametrize(
    "form", ["Rotate the API key ({})", "The password is: {}", "token: {}", "password: [REDACTED] ({})"]
)
def test_our_own_ids_survive(form):
    for number in range(50):
        text = form.format(derived_id("mem", str(number)))
        assert redact(text) == text


def test_a_redacted_text_that_was_cut_short_stays_as_it_is():
    text = redact("password: hunter22 and DB_PASSWORD='hunter22' and the token is " + BODY)
    for limit in range(10, len(text)):
        assert redact(clip(text, limit)) == clip(text, limit)


def test_the_version_rises_when_the_rules_change():
    """Stores are scrubbed only when the version rises.

    If this fails, record the new digest. Raise the version too if the rules remove anything that the last release kept.
    """
    files = sorted(Path(redaction.__file__).parent.glob("*.py"))
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    assert (RULES_VERSION, hashlib.sha256(source.encode()).hexdigest()[:12]) == (2, "883d14d156d1")


@given(
    st.lists(st.sampled_from(["pass", "word", " -p ", "密码", "é", "😀", "\ud800", "KEY"]), max_size=12).map("".join)
)
def test_the_clue_finder_agrees_with_a_plain_search(text):
    lower = text.lower()
    assert clues_in(text) == [(at, clue) for at in range(len(text)) for clue in CLUES if lower.startswith(clue, at)]


def test_a_short_clue_counts_only_at_the_end_of_a_word():
    assert [at for at, clue in clues_in("ping pinCode my_pin") if clue == "pin"] == [5, 16]


PIECES = [form.format(secret) for secret, forms in EXAMPLES.values() for form in forms] + ORDINARY


@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_secrets_go_in_any_company_and_a_second_pass_changes_nothing(pieces):
    once = redact("\n".join(pieces))
    assert not any(part in once for part in (BODY[:12], "swordfish", "hunter", "w0rd"))
    assert redact(once) == once


SCRAPS = [
    *(form.text for form in FORMS),
    *HARMLESS,
    *"\"'`:=,;(){}\n ",
    "<private>",
    "</private>",
    "a<Private>",
    REDACTED,
]


@given(st.lists(st.tuples(st.sampled_from(SCRAPS), st.integers(0, 30), st.sampled_from(["", " ", "\n"])), max_size=8))
def test_a_second_pass_changes_nothing_in_any_jumble(scraps):
    once = redact("".join(scrap[skipped % len(scrap) :] + gap for scrap, skipped, gap in scraps))
    assert redact(once) == once
