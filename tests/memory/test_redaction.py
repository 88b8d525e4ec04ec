import pytest
from hypothesis import given
from hypothesis import strategies as st

from zm.memory.redaction import REDACTED, redact
from zm.memory.secret_patterns import SECRETS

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
    "Telegram bot token": ("123456789:" + "AA" + BODY, ["{}"]),
    "JSON Web Token": (f"eyJ{BODY}.eyJ{BODY}.{BODY}", ["{}"]),
    "chat webhook": (f"T01/B02/{BODY}", ["https://hooks.slack.com/services/{}"]),
    "password in a URL": ("p@ss/w0rd", ["postgres://app:{}@db:5432/shop", "redis://:{}@cache"]),
    "authorization header": ("dXNlcjpwYXNz==", ["Authorization: Basic {}", '"authorization": "Bearer {}"']),
    "bearer token": (BODY, ["send Bearer {}"]),
    "user and password flag": ("hunter", ["curl -s -u admin:{} localhost"]),
    "MySQL password flag": ("hunter", ["mysql -u root -p{} shop"]),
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
    "--- PASS: TestBase64Token2Parts, key TestSha256Digest, token 751bff37182d3f1213fa05d7196b954e",
    "PASSWORD_MIN_LENGTH=12 and PRIMARY_KEY=id",
    "a bearer token goes in the header",
]


def test_every_rule_has_an_example():
    assert list(EXAMPLES) == [secret.name for secret in SECRETS]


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


PIECES = [form.format(secret) for secret, forms in EXAMPLES.values() for form in forms] + ORDINARY


@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_secrets_go_in_any_company_and_a_second_pass_changes_nothing(pieces):
    once = redact("\n".join(pieces))
    assert not any(part in once for part in (BODY[:12], "swordfish", "hunter", "w0rd"))
    assert redact(once) == once
