import json

from support.daemon import cli, fetch

from longthread.evaluation.simulator import conversation

JSON = {"Content-Type": "application/json"}


def test_the_token_is_on_no_command_line(home, daemon, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda url: opened.append(url) or True)
    cli("dashboard")
    page = home.data / "dashboard.html"
    assert opened == [page.as_uri()]
    assert (home.dashboard_url() in page.read_text(), page.stat().st_mode & 0o077) == (True, 0)


def test_only_our_own_page_with_the_token_is_answered(home, daemon):
    url = cli("dashboard", "--no-open").strip().partition("#")[0]
    status, _, headers = fetch(url, method="GET")
    assert status == 200
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert headers["Referrer-Policy"] == "no-referrer"
    for path in ("", "app.js", "api/frame/projects"):
        for wrong in "0" * 32, home.token():
            assert fetch(url.replace(home.dashboard_token(), wrong) + path, method="GET")[0] == 401
        for header in ({"Host": "example.test"}, {"Host": "localhost.example.test"}, {"Origin": "null"}):
            assert fetch(url + path, headers=header, method="GET")[0] == 403
    assert fetch(f"{url}api/session/fold", {"id": "a"}, JSON | {"Origin": "http://127.0.0.1:1"})[0] == 403
    assert fetch(f"{url}api/session/fold", {"id": "a"}, {"Content-Type": "text/plain"})[0] == 415
    for path in ("../server.py", "..%2Fserver.py", "api/session/fold?id=a", "api/session/expand", "api/os/system"):
        assert fetch(url + path, method="GET")[0] == 404


def test_bad_arguments_get_a_reason(home, daemon):
    api = f"{home.dashboard_url()}api/"
    for body, reason in [
        (b"[", "JSON object"),
        ({}, "`id`"),
        ({"id": 1}, "Expected `str`"),
        ({"id": "z"}, "no session"),
    ]:
        status, answer, _ = fetch(f"{api}session/fold", body, JSON)
        assert status == 422
        assert reason in json.loads(answer)["error"]
    assert fetch(f"{api}overview/sessions?project={2**70}", method="GET")[0] == 422


def test_a_merged_block_opens_to_the_blocks_that_it_covers(served):
    served.play(*conversation(seed=2, rounds=100))
    _, outline = served.get(f"session/outline?id={served.session}")
    merged = next(block for block in outline["blocks"] if block["children"])
    _, children = served.get(f"session/children?id={served.session}&block={merged['id']}")
    assert children == [json.loads(cli("blocks", name, "--json")) for name in merged["children"]]


def test_the_view_is_told_apart(served):
    _, shares = served.get(f"session/view?id={served.session}")
    assert {"setup", "blocks", "files", "tools"} <= set(shares)
    assert round(sum(shares.values()), 6) == 1
