"""The usual proxy and CA variables."""

import select
import socket
import socketserver
import ssl
import threading

import pytest
import trustme
from support.daemon import Daemon, configure

from longthread.errors import UserError
from longthread.evaluation.simulator import Client, Provider, Refused, Server, User


def ask(home):
    with Daemon(home) as daemon:
        return Client("chat", daemon.url).send(User("Who is there?")).text


@pytest.fixture
def proxy():
    """A plain HTTP proxy gets the whole request, so a second provider can play one."""
    with Server(Provider(lambda request: "The proxy.")) as server:
        yield server


@pytest.fixture
def secure_upstream(home, provider, tmp_path):
    authority, server = trustme.CA(), Server(provider)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    configure(home, server.url.replace("http:", "https:"))
    with server:
        yield server


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_a_proxy_is_used(home, project, upstream, proxy, monkeypatch, variable):
    monkeypatch.setenv(variable, proxy.url.replace("//", "//user:word@"))
    assert ask(home) == "The proxy."
    (record,) = proxy.provider.records
    assert record.path == f"{upstream.url}/v1/chat/completions"
    assert record.headers["proxy-authorization"] == "Basic dXNlcjp3b3Jk"


def test_no_proxy_goes_direct(home, project, upstream, proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", "localhost, 127.0.0.1")
    assert ask(home) == "OK."


def test_a_socks_proxy_is_named_as_the_cause(home, project, upstream, proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http:", "socks5:"))
    with pytest.raises(Refused, match=r"502.*SOCKS.*HTTP_PROXY"):
        ask(home)


def test_https_goes_through_a_tunnel(home, project, secure_upstream, monkeypatch, tmp_path):
    asked = []

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            asked.append(self.request.recv(4096).split()[:2])
            with socket.create_connection(secure_upstream.server_address) as far:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {far: self.request, self.request: far}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65_536):
                    other[ready].sendall(data)

    with socketserver.TCPServer(("127.0.0.1", 0), Tunnel) as tunnel:
        threading.Thread(target=tunnel.handle_request, daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{tunnel.server_address[1]}")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert ask(home) == "OK."
    assert asked == [[b"CONNECT", b"127.0.0.1:%d" % secure_upstream.server_port]]


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"])
def test_a_private_authority_is_trusted(home, project, secure_upstream, monkeypatch, tmp_path, variable):
    monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
    assert ask(home) == "OK."


def test_an_unknown_authority_is_not(home, project, secure_upstream, provider):
    with pytest.raises(Refused, match=r"502.*certificate verify failed"):
        ask(home)
    assert provider.records == []


def test_a_missing_ca_file_is_reported_with_its_variable(home, project, upstream, monkeypatch, tmp_path):
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / "gone.pem"))
    with pytest.raises(UserError, match=r"gone\.pem.*unset NODE_EXTRA_CA_CERTS"):
        ask(home)
