"""The secrets here are made up, and put together at run time so that scanners leave this file alone."""

import pytest

from longthread.redaction import redact

RANDOM = "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2kL4nP6r"
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        *(
            ("use {} here", prefix + RANDOM)
            for prefix in ("sk-ant-api03-", "sk-proj-", "ghp_", "hf_", "xoxb-1-", "AIza")
        ),
        ("id {}", "AKIA" + "ABCDEFGH12345678"),
        ('"line\\n{}"', "ghp_" + RANDOM),
        ("cookie={};", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        (BEGIN + "{}" + END, f"\n{RANDOM}\nQQ==\n"),
        (BEGIN + "\n{}\ncut short", RANDOM),
        ("postgres://app:{}@db/main", "p@ss"),
        ("Authorization: Bearer {}", RANDOM),
        ("export DB_PASSWORD={}", "swordfish"),
        ("AWS_SECRET_ACCESS_KEY={}", RANDOM + "/x+"),
        ('"password": "{}",', "correct horse"),
        ('\\"apiKey\\": \\"{}\\"', RANDOM),
        ('api_key: str = "{}"', RANDOM),
        ("  password: {}", "hunter22"),
        ("/cb?access_token={}&page=2", RANDOM),
    ],
)
def test_a_secret_goes_and_the_rest_stays(around, secret):
    clean = around.format("[redacted]")
    assert redact(around.format(secret)) == clean
    assert redact(clean) == clean


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fc334e1b2a34c5d6e7f8091a2b3c4d5e6f70819 id 01a2ad0c-aa78-7df3-a87b-f59e9b7fc809",
        "token = lexer.next_token(); secret = sha256_digest; password = self.password2",
        "def login(password: str, token: Optional[str] = None): return token == other1234",
        'api_key = os.environ["API_KEY"]; key_env = "OPENAI_API_KEY"; token = "identifier"',
        "max_tokens=128000 MAX_TOKEN=12800000 API_KEY=${API_KEY} PASSWORD=$PASS TOKEN=<your token>",
        "login(password=password, token=refreshToken)",
        "https://example.com:8080/a@b git@example.com:a/b.git redis://u:${PW}@host",
        "task-management-and-scheduling-v2 sk-learn-is-a-library-for-python3 Basic authentication",
        f'if text.startswith("{BEGIN}") and text.endswith("{END}"):',
    ],
)
def test_ordinary_text_is_untouched(text):
    assert redact(text) == text
