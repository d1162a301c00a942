"""Ways in which the real programs could go around the proxy, or cannot use it."""

import json
import ssl
import subprocess
from dataclasses import replace

import pytest
from slow.agents.drivers import DRIVERS, KEY, pi
from slow.agents.features import newest_ref
from slow.agents.harness import LONGTHREAD, open_bench

from longthread.evaluation.simulator import Call, Server

pytestmark = pytest.mark.agents

WINDOW = 200_000
PROMPT = "Remember the walrus."


def assert_it_recalls_its_prompt(bench, *arguments):
    """Only a request that went through the proxy has a ref."""
    _, answered = bench.run(*arguments, PROMPT, steps=[lambda request: [bench.driver.expand(newest_ref(request))]])
    assert PROMPT in answered.request.last_result
    assert len(bench.sandbox.sessions()) == 1
    assert bench.faults() == []
    return answered.request


def test_oh_my_pi_has_its_own_https_client_for_anthropic(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    making = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", certificate, "-keyout", key]
    subprocess.run([*making, "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    with open_bench(DRIVERS["omp"], tmp_path, WINDOW) as bench:
        server = Server(bench.provider)
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        with server:
            anthropic = {"baseUrl": server.url.replace("http:", "https:"), "apiKey": KEY}
            bench.sandbox.write({".omp/agent/models.yml": json.dumps({"providers": {"anthropic": anthropic}})})
            bench.sandbox.environment["SSL_CERT_FILE"] = str(certificate)
            assert_it_recalls_its_prompt(bench, "--model", "anthropic/claude-sonnet-4-5", "--no-lsp", "--print")


def test_opencode_2_falls_back_from_its_responses_socket(tmp_path):
    def config(url):
        ((name, text),) = DRIVERS["opencode-2"].config(url).items()
        openai = {"settings": {"baseURL": f"{url}/v1", "apiKey": KEY, "transport": "websocket"}}
        return {name: json.dumps(json.loads(text) | {"model": "openai/gpt-5", "providers": {"openai": openai}})}

    with open_bench(replace(DRIVERS["opencode-2"], config=config), tmp_path, WINDOW) as bench:
        bench.sandbox.environment["OPENAI_API_KEY"] = KEY
        assert assert_it_recalls_its_prompt(bench, "run").dialect == "responses"


def test_pi_with_the_gemini_api(tmp_path):
    driver = pi("google-generative-ai", "gemini-3.1-pro-preview", "gemini-3.8-flash", "/v1beta")
    with open_bench(driver, tmp_path, WINDOW) as bench:
        assert assert_it_recalls_its_prompt(bench, *driver.start).dialect == "gemini"


def test_the_programs_that_gemini_cli_runs_keep_the_users_node_options(tmp_path):
    with open_bench(DRIVERS["gemini"], tmp_path, WINDOW) as bench:
        bench.sandbox.environment["NODE_OPTIONS"] = "--no-deprecation"
        show = Call("run_shell_command", {"command": "printenv NODE_OPTIONS"})
        _, answered = bench.run("--yolo", PROMPT, steps=[[show]])
    assert "longthread/agents" not in answered.request.last_result


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"security": {"auth": {"selectedType": "oauth-personal"}}}, "A Google login uses an API"),
        ({"tools": {"sandbox": "docker"}}, "cannot be reached from Gemini CLI's sandbox"),
    ],
)
def test_gemini_cli_is_refused_where_it_would_miss_the_proxy(settings, cause, tmp_path):
    with open_bench(DRIVERS["gemini"], tmp_path, WINDOW) as bench:
        sandbox, name = bench.sandbox, ".gemini/settings.json"
        sandbox.write({name: json.dumps(json.loads(bench.config[name]) | settings), "bin/docker": "#!/bin/sh\n"})
        (sandbox.home / "bin/docker").chmod(0o700)
        sandbox.environment["PATH"] = f"{sandbox.home / 'bin'}:{sandbox.environment['PATH']}"
        done = sandbox.execute(LONGTHREAD, "run", "gemini", PROMPT)
    assert done.returncode != 0
    assert cause in done.stderr
    assert bench.provider.records == []


def test_install_refuses_opencode_2(tmp_path):
    with open_bench(DRIVERS["opencode-2"], tmp_path, WINDOW) as bench:
        done = bench.sandbox.execute(LONGTHREAD, "install", "opencode")
        assert {name: (bench.sandbox.home / name).read_text() for name in bench.config} == bench.config
    assert done.returncode == 1
    assert "OpenCode 1 only" in done.stderr
