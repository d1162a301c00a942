"""The secrets here are made up, and put together at run time so that scanners leave this file alone."""

import pytest

from longthread.core.text import one_line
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
        ("mysql -u app -p{} shop", "swordfish"),
        ("mysqldump -h db \\\n  -p'{}' shop", "two words"),
        ("curl -s -u admin:{} https://example.com", "swordfish"),
        ('curl --user "admin:{}" https://example.com', "two words"),
        ("app --password {} --verbose", "swordfish"),
        ("app --db-password={}", "swordfish"),
        ("app --api-key {}", RANDOM),
        ("sshpass -p {} ssh host", "swordfish"),
        ("docker login -u me -p {} registry", "swordfish"),
        ("redis-cli -h cache -a {} ping", "swordfish"),
        ("openssl rsa -passin pass:{} -in key.pem", "swordfish"),
        ("aws configure set aws_secret_access_key {}", RANDOM),
        ("Cookie: theme=dark; sid={}; lang=en", RANDOM),
        ("Set-Cookie: sid={}; Path=/", RANDOM),
        ("curl -b 'sid={}' https://example.com", RANDOM),
        ("Authorization: token {}", RANDOM),
        ("DB_PWD={}", "swordfish"),
        ("Server=db;Uid=app;Pwd={};", "hunter22"),
        ("STRIPE_KEY={}", RANDOM),
        ("API_TOKEN_PROD={}", RANDOM),
        ("CREATE USER app IDENTIFIED BY '{}';", "swordfish"),
        ("machine example.com login me password {}", "swordfish"),
        ("<password>{}</password>", "swordfish"),
        ("The password is {}.", "hunter22"),
        ("git clone https://{}@example.com/a.git", RANDOM),
        ("postgres://app:{}@db/main", "aB3/dE5+gH7"),
        *(("DB_PASSWORD={} make", secret) for secret in ("aB3dE5&gH7jK9", "aB3dE5;gH7jK9", "aB(3dE5gH7jK9")),
        ("password: {}", "aB3dE5&gH7jK9"),
        *((around, RANDOM) for around in ("<apiKey>{}</apiKey>", "my API key is {}", "aws x --secret-string {}")),
        *(
            (around, "hunter22")
            for around in (
                "**Password:** {}",
                "**Password**: `{}`",
                "- name: DB_PASSWORD\n  value: {}",
                '"name": "DB_PASSWORD", "value": "{}"',
                "ENV DB_PASSWORD {}",
                "set -gx DB_PASSWORD {}",
                "define('DB_PASSWORD', '{}');",
                'os.environ.get("DB_PASSWORD", "{}")',
                'get(url, auth=("admin", "{}"))',
                "alter user app with encrypted password '{}';",
                "echo {} | docker login -u me --password-stdin",
                "echo '{}' | sudo -S true",
                'echo "me:{}" | chpasswd',
                "http POST -a admin:{} example.com",
                "smbclient -U me%{} //host/share",
                "sqlplus scott/{}@db",
                "htpasswd -bc users me {}",
                "htpasswd -nb me {}",
                "ssh-keygen -t ed25519 -N '{}'",
                "mysqladmin -u root password {}",
                "gh secret set DEPLOY --body {}",
                'ConvertTo-SecureString "{}" -AsPlainText',
                "requirepass {}",
                "The password for the staging box is {}.",
                "Log in as admin with password {}.",
            )
        ),
    ],
)
def test_a_secret_goes_and_the_rest_stays(around, secret):
    clean = around.format("[redacted]")
    assert redact(around.format(secret)) == clean
    assert redact(clean) == clean
    line = " ".join(around.format(secret).split())
    start = line.rindex(secret.split()[0])
    for length in range(start + 1, start + len(secret)):
        assert "[redacted]" in one_line(line, length)


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fc334e1b2a34c5d6e7f8091a2b3c4d5e6f70819 id 01a2ad0c-aa78-7df3-a87b-f59e9b7fc809",
        "token = lexer.next_token(); secret = sha256_digest; password = self.password2",
        "def login(password: str, token: Optional[str] = None): return token == other1234",
        'api_key = os.environ["API_KEY"]; key_env = "OPENAI_API_KEY"; token = "identifier"',
        "max_tokens=128000 MAX_TOKEN=12800000 API_KEY=${API_KEY} PASSWORD=$PASS TOKEN=<your token>",
        "mkdir -p build/output; mysql -u app -p shop; ssh -p 2222 host; docker run -u 1000:1000 -p 80:80 app",
        "psql --no-password postgresql://db/app; docker login --password-stdin; the --password flag",
        "PWD=/home/me OLDPWD=/tmp pass: 12 tests, bypass=always2 key: user_profile_v2_settings",
        "The password is stored as a hash. curl -u $USER:$TOKEN host; Cookie: theme=dark",
        '--- PASS: TestOffset/at_2 (0.00s) "session_id": "01a2ad0c-aa78-7df3" --pass: #34d399',
        'fields = ["password", "address2"]; SECRET_KEY=derive(seed1,salt) ssh-keygen -N "" -f key',
        "http://localhost:5173/@vite/client1 **Password:** required; users and password sha256 hashes",
        "echo $TOKEN | docker login --password-stdin; - name: DB_PASSWORD value: ${DB_PASSWORD}",
        "login(password=password, token=refreshToken)",
        "https://example.com:8080/a@b git@example.com:a/b.git redis://u:${PW}@host",
        "task-management-and-scheduling-v2 sk-learn-is-a-library-for-python3 Basic authentication",
        f'if text.startswith("{BEGIN}") and text.endswith("{END}"):',
    ],
)
def test_ordinary_text_is_untouched(text):
    assert redact(text) == text


def test_a_password_that_an_old_digest_cut_is_redacted():
    assert redact("ran: psql postgresql://admin:swordf […]") == "ran: psql postgresql://admin:[redacted] […]"
    assert redact("ran: open http://localhost:8080 […]") == "ran: open http://localhost:8080 […]"
