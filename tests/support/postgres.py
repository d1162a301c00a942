"""A throw-away PostgreSQL, and a team on it. With `--on-postgres`, every other test runs as a member of one."""

import itertools
import os
import pwd
import secrets
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from longthread.config.home import TEAM_TOKEN, Home, write_private
from longthread.store import schema
from longthread.store import team as teams
from longthread.store.connect import open_database, open_store
from longthread.store.projects import register_checkout
from longthread.store.schema.team import change_reasons

STORE_URL = "LONGTHREAD_STORE__URL"
OWNER, MEMBER, SUPERUSER = "longthread", "longthread_member", "postgres"


class Postgres:
    """On a free loopback port, with its roles set up as docs/teams.md says."""

    def __init__(self, programs):
        self.programs, self._folder = programs, Path(tempfile.mkdtemp(prefix="longthread-postgres-"))
        self._numbers, self._account = itertools.count(), {}
        self.passwords = {role: secrets.token_hex(8) for role in (OWNER, MEMBER, SUPERUSER)}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)

    def __enter__(self):
        # It tidies up when our end of its input closes, so also if the tests are killed.
        tidy = ["sh", "-c", 'read _; "$0" stop --silent --mode=immediate --pgdata=data; rm -rf "$1"']
        options = {"cwd": self._folder, "stdin": subprocess.PIPE, "start_new_session": True, **self._account}
        self._tidier = subprocess.Popen([*tidy, self.programs / "pg_ctl", self._folder], **options)
        self._give("password", self.passwords[SUPERUSER])
        self._run("initdb", "-U", SUPERUSER, "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "--no-locale", "-N")
        with (self._folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n")
            settings.write("fsync = off\nmax_connections = 200\n")
        self.start()
        self.sql(f"CREATE ROLE {MEMBER} LOGIN PASSWORD '{self.passwords[MEMBER]}'")
        self.sql(f"CREATE ROLE {OWNER} LOGIN PASSWORD '{self.passwords[OWNER]}' IN ROLE {MEMBER}")
        self.sql(f"CREATE DATABASE migrated OWNER {OWNER}")
        self.sql("CREATE EXTENSION vector", "migrated")
        open_database(self.url("migrated")).close()
        return self

    def __exit__(self, *_):
        self._tidier.communicate()

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log")

    def stop(self, mode="immediate"):
        """By default as in a crash."""
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def restart(self, mode="immediate"):
        self.stop(mode)
        self.start()

    def demand_tls(self, key_and_chain):
        pem = self._give("server.pem", key_and_chain)
        with (self._folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"ssl = on\nssl_cert_file = '{pem}'\nssl_key_file = '{pem}'\n")
        (self._folder / "data/pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
        self.restart("fast")

    @property
    def pid(self):
        return int((self._folder / "data/postmaster.pid").read_text().split()[0])

    def url(self, database, role=OWNER):
        return f"postgresql://{role}:{self.passwords[role]}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres"):
        """As the superuser."""
        with psycopg.connect(self.url(database, SUPERUSER), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description is not None else None

    def new_database(self, template="migrated"):
        name = f"test_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER {OWNER} TEMPLATE {template} STRATEGY FILE_COPY")
        return name

    def _give(self, name, text):
        """A file that the server's account can read, whatever the umask."""
        write_private(path := self._folder / name, text)
        os.chown(path, self._account.get("user", -1), -1)
        return path

    def _run(self, program, *arguments):
        command = [self.programs / program, *arguments, "--pgdata=data"]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, **self._account)
        assert not done.returncode, done.stdout + done.stderr


class Team:
    """A fresh store. `admin` is the home of its server, and `database` the store as that home opens it."""

    def __init__(self, postgres, folder, monkeypatch):
        self.postgres, self.name = postgres, postgres.new_database()
        self._folder, self._monkeypatch = folder, monkeypatch
        self.admin_url, self.member_url = postgres.url(self.name), postgres.url(self.name, MEMBER)
        self.admin = self._home("admin", self.admin_url)
        self.database = open_store(self.admin)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.database.close()
        self.postgres.sql(f"DROP DATABASE {self.name} WITH (FORCE)")

    def member(self, name):
        """The home of a new member. To add to its config, append."""
        home = self._home(name, self.member_url)
        write_private(home.team_token_file, teams.add_token(self.database, name))
        return home

    def grant(self, home, folder):
        """Gives the member's checkout of the repository in the folder, which needs a commit or an origin."""
        with open_store(home) as database:
            checkout = register_checkout(database, folder)
            teams.grant(self.database, [teams.own_user(database).name], str(checkout.project_id))
        return checkout

    def become(self, home):
        """From now on, commands and the processes that they start use this home."""
        self._monkeypatch.setenv("LONGTHREAD_HOME", str(home.data))

    def _home(self, name, url):
        home = Home.at(self._folder / name)
        home.config_file.write_text(f'store.url = "{url}"\n')
        return home


def pytest_addoption(parser):
    parser.addoption(
        "--on-postgres", action="store_true", help="Run as a member of a team; see tests/slow/postgres/run.sh"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite: is about the store as a file, so `make test-postgres` leaves it out")


@pytest.fixture(scope="session")
def postgres():
    if not (programs := os.environ.get("POSTGRES_BIN")):
        pytest.fail("This test needs PostgreSQL. Run it through tests/slow/postgres/run.sh.")
    with Postgres(Path(programs)) as server:
        yield server


@pytest.fixture
def team(postgres, tmp_path_factory, monkeypatch):
    with Team(postgres, tmp_path_factory.mktemp("team"), monkeypatch) as fresh:
        yield fresh


@pytest.fixture(autouse=True)
def _as_a_member(request, _private_environment, monkeypatch):
    """Through the environment, since tests write their own config.toml."""
    monkeypatch.delenv(STORE_URL, raising=False)
    monkeypatch.delenv(TEAM_TOKEN, raising=False)
    if request.config.getoption("--on-postgres") and not request.node.get_closest_marker("postgres"):
        team = request.getfixturevalue("team")
        monkeypatch.setenv(STORE_URL, team.member_url)
        monkeypatch.setenv(TEAM_TOKEN, teams.add_token(team.database, "tester"))


def stored_bytes(home):
    """All that the home's store holds: its file, or else every row that its member can see."""
    if home.database.exists():
        return home.database.read_bytes()
    with open_store(home) as database, database.read() as connection:
        tables = (*schema.metadata.tables.values(), change_reasons)
        return str([tuple(row) for table in tables for row in connection.execute(table.select())]).encode()


def store_for(home):
    """As `open_store`, but a scratch home, which the environment does not reach, also follows `--on-postgres`."""
    url = os.environ.get(STORE_URL)
    return open_database(url, token=os.environ[TEAM_TOKEN]) if url else open_store(home)
