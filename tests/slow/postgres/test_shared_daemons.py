"""Daemons on a team's server: real processes, on one real PostgreSQL."""

import json
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack
from itertools import pairwise
from urllib.parse import urlsplit

import anthropic
import pytest
import trustme
from support.daemon import PATIENCE, DaemonProcess, cli, exported, fetch

from longthread.config.home import Home
from longthread.core.dialects import DIALECTS
from longthread.evaluation.simulator import (
    Call,
    Client,
    Model,
    Playback,
    Provider,
    Refused,
    Reply,
    Server,
    User,
    conversation,
)
from longthread.store import providers
from longthread.store import team as teams
from longthread.store.connect import open_store

pytestmark = pytest.mark.postgres

WINDOW = 16_000


class Office:
    """Ann and Bob share a repository, and the server runs as many daemons as a test asks for."""

    def __init__(self, team, folder, upstream, stack):
        self.team, self._folder, self._stack = team, folder, stack
        self._providers = f'[providers.sim]\nurl = "{upstream.url}"\n[models.simulated]\nwindow = {WINDOW}\n'
        self.homes = {name: team.member(name) for name in ("ann", "bob")}
        self.checkouts = {name: team.grant(home, folder / "project") for name, home in self.homes.items()}
        self.daemons = []

    def start_daemon(self, *options):
        home = Home.at(self._folder / f"server-{len(self.daemons)}")
        home.config_file.write_text(f'store.url = "{self.team.admin_url}"\n{self._providers}')
        self.team.become(home)
        self.daemons.append(daemon := DaemonProcess(home))
        daemon.start("--port", "0", *options)
        self._stack.callback(daemon.kill)
        self.team.become(self.homes["ann"])
        return daemon

    def url(self, daemon, name="ann", provider="sim", checkout=None, origin=None):
        origin = origin or f"http://127.0.0.1:{daemon.home.last_port()}"
        return f"{origin}/{self.homes[name].team_token()}/{provider}/{checkout or self.checkouts[name].id}"


@pytest.fixture
def provider():
    return Provider(Playback(), Model(window=WINDOW))


@pytest.fixture
def office(team, project, tmp_path, provider):
    for command in ["init", "-q"], ["remote", "add", "origin", "https://example.com/team/app.git"]:
        subprocess.run(["git", *command], check=True)
    with Server(provider) as upstream, ExitStack() as stack:
        yield Office(team, tmp_path, upstream, stack)


def status():
    return json.loads(cli("status", "--json"))


def cache_misses(provider):
    """Requests that did not find nearly all of the one before them cached."""
    usages = [record.usage for record in provider.records]
    return sum(
        earlier.tokens > 2_000 and later.cache_read < 0.9 * earlier.tokens for earlier, later in pairwise(usages)
    )


def assert_whole(client, provider):
    """The journal has every message of the client's history, once and in order."""
    assert not provider.refusals
    read = DIALECTS["anthropic"].read
    sent = json.loads(client.body())["messages"]
    assert [read(message).identity() for message in exported()] == [read(message).identity() for message in sent]


def test_two_daemons_take_turns_and_the_prefix_stays_cached(office, provider):
    urls = [office.url(office.start_daemon()) for _ in range(2)]
    client = Client("anthropic", urls[0], stream=True)
    for number, _ in enumerate(client.play(conversation(1, 60), provider.script), 1):
        client.target = urls[number % 2]
    folds = status()["session"]["folds"]
    assert len(folds) > 1
    assert cache_misses(provider) <= len(folds)
    assert_whole(client, provider)
    assert not status()["problems"]


def test_one_is_killed_in_mid_request_and_nothing_is_lost(office, provider):
    doomed, survivor = office.start_daemon(), office.start_daemon()
    client, playback = Client("anthropic", office.url(doomed)), provider.script
    list(client.play(conversation(1, 30), playback))
    provider.script = lambda request: doomed.process.kill() or str(doomed.process.wait())
    with pytest.raises(ConnectionError):
        client.send(User("A question that is cut off."))
    cut = provider.records[-1].body

    provider.script, playback.reply, client.target = playback, Reply("Answered."), office.url(survivor)
    client.send()
    assert provider.records[-1].body == cut
    client.send(User("And one more."))
    assert cache_misses(provider) <= len(status()["session"]["folds"])
    assert_whole(client, provider)


def test_the_database_crashes_and_both_go_on_and_recover(office, provider):
    daemons = [office.start_daemon() for _ in range(2)]
    client = Client("anthropic", office.url(daemons[0]))
    for number, _ in enumerate(client.play(conversation(1, 30), provider.script), 1):
        client.target = office.url(daemons[number % 2])
    provider.script.reply = Reply("Noted.")
    client.send(User("Before the crash."))

    office.team.postgres.stop()
    try:
        client.send(User("While it is down."))
        assert provider.records[-1].text.startswith(provider.records[-2].text)
        assert any(daemon.home.not_recording.exists() for daemon in daemons)
    finally:
        office.team.postgres.start()
    deadline = time.monotonic() + PATIENCE
    while any(daemon.home.not_recording.exists() for daemon in daemons):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert "While it is down." in json.dumps(exported())

    for number in range(4):
        client.target = office.url(daemons[number % 2])
        client.send(User(f"Afterwards, {number}."))
    assert cache_misses(provider) <= len(status()["session"]["folds"])
    assert_whole(client, provider)


def test_a_member_reaches_nothing_of_anothers(office, provider):
    daemon, named = office.start_daemon(), {"x-longthread-session": "same"}
    ann = Client("chat", office.url(daemon), headers=named)
    ann.send(User("Hello."))
    ann.send(User("My secret is the heron."))
    anns = status()["session"]["id"]
    cli("index")

    seen = len(provider.records)
    calls = Call("ctx_expand", {"ref": "m4", "session": anns}), Call("ctx_search", {"query": "secret"})
    replies = iter(["OK.", Reply("", calls), "Nothing.", "Nothing."])
    provider.script = lambda request: next(replies)
    bob = Client("chat", office.url(daemon, "bob", "sim~tools"), headers=named)
    bob.send(User("Hello."))
    bob.send(User("Look around."))
    bob.turns = []
    bob.send(User(f"[longthread: summary of session {anns} up to m00005]"))
    assert "There is no session" in provider.records[seen + 2].text
    assert not any("heron" in record.text for record in provider.records[seen:])
    office.team.become(office.homes["bob"])
    assert anns not in [session["id"] for session in json.loads(cli("sessions", "--all", "--json"))]


def test_only_a_good_team_token_is_let_in(office, provider):
    daemon = office.start_daemon()
    client = Client("chat", office.url(daemon))
    client.send(User("Hello."))
    teams.revoke_user(office.team.database, "ann")
    origin = f"http://127.0.0.1:{daemon.home.last_port()}"
    for client.target in office.url(daemon), f"{origin}/{daemon.home.token()}/sim/any", f"{origin}/%00%ff/sim/any":
        with pytest.raises(Refused, match="unknown or was revoked"):
            client.send(User("Again."))
    assert len(provider.records) == 1
    assert fetch(f"{origin}/{office.homes['bob'].team_token()}/_/stop")[0] == 401
    assert fetch(f"{origin}/{daemon.home.dashboard_token()}/_/dashboard/", method="GET")[0] == 401


def test_a_member_cannot_name_the_address_that_the_server_calls(office):
    with Server(Provider()) as elsewhere, open_store(office.homes["ann"]) as database:
        providers.save_upstream(database, "mine", elsewhere.url)
        with pytest.raises(Refused, match="no provider 'mine'"):
            Client("chat", office.url(office.start_daemon(), provider="mine")).send(User("Hello."))
        assert not elsewhere.provider.records


@pytest.mark.parametrize("checkout", [None, "any"])
def test_the_server_reads_no_file_at_a_members_path_and_says_that_it_has_not(office, provider, project, checkout):
    daemon = office.start_daemon()
    (project / "ARCHITECTURE.md").write_text("A file on the server's disk.\n")
    (project / ".longthread.toml").write_text("[memory]\nopening = false\n")
    (project / "app.py").write_text("PORT = 1\n")
    subprocess.run(["git", "add", "app.py"], check=True)
    cli("memory", "add", "The app listens on port one.", "--file", "app.py")
    system = f"You are an agent.\nCurrent working directory: {project}"
    Client("chat", office.url(daemon, checkout=checkout), system=system).send(User("Hello."))
    assert "server's disk" not in provider.records[-1].text
    assert "port one. (app.py; not checked against your code)" in provider.records[-1].text


def test_members_come_in_over_tls_and_find_no_controls_there(office, tmp_path):
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    daemon = office.start_daemon("--listen", address, "--certificate", str(tmp_path / "server.pem"))
    config = office.homes["ann"].config_file
    config.write_text(
        f'{config.read_text()}store.daemon = "https://{address}"\nproviders.sim.url = "https://a.invalid"\n'
    )
    url = cli("url", "sim").strip()
    assert urlsplit(url).netloc == address

    authority.configure_trust(trust := ssl.create_default_context())
    with anthropic.DefaultHttpxClient(verify=trust) as http:
        client = anthropic.Anthropic(base_url=url, api_key="made-up", max_retries=0, http_client=http)
        answer = client.messages.create(model="simulated", max_tokens=9, messages=[{"role": "user", "content": "Hi."}])
        assert answer.content[0].text == "OK."
        assert http.get(f"https://{address}/healthz").status_code == 200
        assert http.post(f"https://{address}/{daemon.home.token()}/_/stop").status_code == 401


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--listen", "nowhere"], "HOST:PORT"),
        (["--certificate", __file__], "only with --listen"),
        (["--listen", "127.0.0.1:0", "--certificate", __file__], "Cannot read the certificate"),
    ],
)
def test_a_wrong_option_is_named(team, options, message):
    team.become(team.admin)
    assert message in cli("serve", "--port", "0", *options, status=1)


def test_only_the_teams_server_may_listen_for_others(team):
    for home in Home.find(), team.member("ann"):
        team.become(home)
        assert "team tokens" in cli("serve", "--port", "0", "--listen", "127.0.0.1:0", status=1)
