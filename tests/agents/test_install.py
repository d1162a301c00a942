"""install and uninstall, on the configs that people really have."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.daemon import cli

from longthread.agents.base_urls import global_url
from longthread.agents.install import jsonc

GATEWAY = "https://gateway.example/v1"
KEY = "sk-made-up-0123456789"
FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/config.toml",
    "opencode": ".config/opencode/opencode.jsonc",
}
CONFIGS = [
    ("claude", f'{{"env":{{"ANTHROPIC_BASE_URL":"{GATEWAY}","KEY":"{KEY}"}},"permissions":{{"allow":["Read"]}}}}'),
    ("claude", '{\n\t"hooks": {\n\t\t"SessionStart": []\n\t},\n\t"statusLine": {"command": "mine é"}\n}\n'),
    ("codex", f"# mine\nopenai_base_url = '{GATEWAY}'  # why\n\n[mcp_servers.other]\ncommand = '{KEY}'\n# end"),
    ("codex", f'model_provider = "a.b"\n\n[model_providers."a.b"] # mine\nbase_url = "{GATEWAY}"\n'),
    ("codex", 'mcp_servers.other.command = "x"\nmodel = "m" # mine\n[tui]\nx = 1\n'),
    ("codex", 'mcp_servers = { other = { command = "x" } }\n'),
    ("codex", '[mcp_servers.a]\ncommand = "x"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "y"\n'),
    ("opencode", '// mine\n{\n  "url": "http://a//b", /* , } */\n  "model": "m", // why\n}\n'),
    ("opencode", '{\n    "compaction": {\n        "auto": true // mine\n    }\n}'),
    ("opencode", "// only a comment"),
]


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    for name in "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "PI_CODING_AGENT_DIR", "ANTHROPIC_BASE_URL":
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def write(user, agent, text):
    (path := user / FILES[agent]).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def snapshot(folder):
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def parse(path):
    return (tomllib if path.suffix == ".toml" else jsonc).loads(path.read_text(encoding="utf-8-sig"))


def comments(text):
    return [word for word in ("mine", "why", "# end", "/* , } */") if word in text]


@pytest.mark.parametrize("agent", [*FILES, "pi"])
def test_a_new_user_is_left_with_nothing(user, agent):
    assert "Changed" in cli("install", agent)
    assert {mode & 0o777 for mode, content in snapshot(user).values() if content} == {0o600}
    cli("uninstall", agent)
    assert snapshot(user) == {}
    assert "not installed" in cli("uninstall", agent)


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize(("agent", "text"), CONFIGS)
def test_a_config_keeps_its_looks_and_comes_back_byte_for_byte(user, home, agent, text, windows):
    path = write(user, agent, "\ufeff" + text.replace("\n", "\r\n") if windows else text)
    path.rename(target := user / "dotfile")
    path.symlink_to(target)
    target.chmod(0o640)
    before = snapshot(user)

    cli("install", agent)
    installed, now = snapshot(user), path.read_bytes().decode()
    assert installed[target] != before[target]
    assert (installed[path][0], installed[target][0]) == (before[path][0], before[target][0])
    assert comments(now) == comments(text)
    assert now.startswith("\ufeff") == windows
    assert now.count("\r\n") == (now.count("\n") if windows and "\n" in text else 0)
    assert (global_url(home, GATEWAY) in json.dumps(parse(path))) == (GATEWAY in text)
    assert not any(KEY.encode() in content for _, content in snapshot(home.data).values() if content)

    assert "already installed" in cli("install", agent)
    assert snapshot(user) == installed
    cli("uninstall", agent)
    assert snapshot(user) == before


@pytest.mark.parametrize(("agent", "text"), CONFIGS)
def test_later_edits_are_kept_and_only_ours_go(user, agent, text):
    path = write(user, agent, text)
    original = parse(path)
    cli("install", agent)
    now = path.read_text()
    path.write_text(f"new = 1\n{now}\n# later\n" if agent == "codex" else jsonc.put(now, ["new"], 1) + "// later")

    assert "already installed" in cli("install", agent)
    assert f"Kept your edits in {path}" in cli("uninstall", agent)
    assert parse(path) == original | {"new": 1}
    assert comments(path.read_text()) == comments(text)
    assert "later" in path.read_text()


def test_a_new_port_is_taken_up_by_installing_again(user, home):
    path = write(user, *CONFIGS[2])
    before = snapshot(user)
    cli("install", "codex")
    home.config_file.write_text("port = 7999")
    cli("install", "codex")
    assert parse(path)["openai_base_url"] == global_url(home, GATEWAY)
    assert ":7999/" in parse(path)["openai_base_url"]
    cli("uninstall", "codex")
    assert snapshot(user) == before


def test_a_base_url_that_the_user_set_afterwards_is_theirs(user, home):
    path = write(user, *CONFIGS[2])
    cli("install", "codex")
    path.write_text(path.read_text().replace(global_url(home, GATEWAY), "https://other.example"))
    cli("uninstall", "codex")
    assert parse(path)["openai_base_url"] == "https://other.example"


@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("claude", '{"env": '),
        ("claude", "[]"),
        ("claude", '{"env": "x"}'),
        ("claude", '{"permissions": {"allow": "x"}}'),
        ("codex", "model = "),
        ("codex", 'model_provider = "ollama"'),
        ("opencode", "{ /* open"),
    ],
)
def test_a_broken_config_is_named_and_not_touched(user, agent, text):
    path = write(user, agent, text)
    before = snapshot(user)
    assert str(path) in cli("install", agent, status=1)
    assert snapshot(user) == before


WORDS = st.text('ab/*,"\\}é\n', max_size=4)
VALUES = st.recursive(
    st.integers() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=6
)


@given(st.dictionaries(WORDS, VALUES, max_size=4), WORDS, VALUES, st.sampled_from([None, 2]))
def test_json_edits_mean_what_they_say(table, key, value, indent):
    text = jsonc.put(json.dumps(table, indent=indent), [key], value)
    table = table | {key: value}
    assert json.loads(text) == jsonc.loads(text) == table
    for gone in table:
        assert json.loads(jsonc.remove(text, [gone])) == {name: table[name] for name in table if name != gone}


def test_installing_again_takes_out_what_is_no_longer_wanted(user, home):
    path = write(user, "opencode", "{}")
    cli("install", "opencode")
    assert parse(path) == {"compaction": {"prune": False}}
    home.config_file.write_text('[folding]\nmode = "off"')
    cli("install", "opencode")
    assert parse(path) == {}


def test_claude_keeps_its_compaction_since_a_later_start_may_miss_the_proxy(user, home):
    path = write(user, "claude", '{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}')
    cli("install", "claude")
    assert parse(path)["env"]["ANTHROPIC_VERTEX_BASE_URL"] == global_url(home, "https://aiplatform.googleapis.com/v1")
    assert "DISABLE_AUTO_COMPACT" not in parse(path)["env"]


def test_nothing_is_installed_for_a_route_that_is_not_carried(user):
    write(user, "claude", '{"env": {"CLAUDE_CODE_USE_MANTLE": "1"}}')
    before = snapshot(user)
    assert "CLAUDE_CODE_USE_MANTLE is set" in cli("install", "claude", status=1)
    assert snapshot(user) == before
