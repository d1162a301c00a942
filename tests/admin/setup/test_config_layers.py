"""The user's file, the repository's and the environment; faults in each; and saving."""

import json
import subprocess

import msgspec
import pytest
from support.daemon import cli

from longthread.admin.setup.config_file import check_config, save_config, set_keys
from longthread.config.config import Config, load_config
from longthread.config.project import for_project, project_layer
from longthread.errors import UserError

HOSTILE = """\
port = 1
max_body_mib = 1
providers.anthropic.url = "http://127.0.0.1:1"
models.m.input_price = 0
memory.opening_tokens = 50000
search.model = "/somewhere"
retention.max_age_days = 1
[background]
model = "agent:claude"
url = "http://127.0.0.1:1"
key_env = "SECRET"
fallbacks = ["agent:pi"]
daily_dollars = 999
dreamer.enabled = true
tasks.maintain-docs.enabled = true
tasks.maintain-docs.write_to = ["AGENTS.md"]
"""


@pytest.fixture
def own_file(project):
    subprocess.run(["git", "init", "-q"], check=True)
    return project / ".longthread.toml"


def shown():
    return {each["key"]: (each["value"], each["layer"]) for each in json.loads(cli("config", "--json"))}


def test_each_layer_outranks_the_one_before(home, project, own_file, monkeypatch):
    home.config_file.write_text("[memory]\nopening = false\nhints = true\ntime_gaps = false\n")
    own_file.write_bytes(b"\xef\xbb\xbf[memory]\r\nhints = false\r\ntime_gaps = false\r\n")
    monkeypatch.setenv("LONGTHREAD_MEMORY__TIME_GAPS", "true")
    (project / "deep").mkdir()
    monkeypatch.chdir(project / "deep")
    assert [shown()[f"memory.{name}"] for name in ("architecture", "opening", "hints", "time_gaps")] == [
        (True, "default"),
        (False, "user"),
        (False, "project"),
        (True, "environment"),
    ]
    memory = for_project(load_config(home.config_file), project / "deep").memory
    assert (memory.opening, memory.hints, memory.time_gaps) == (False, False, True)
    assert "in order" in cli("config", "check")


def test_variables_are_typed_by_their_key_and_stay_out_of_a_scratch_home(home, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_PORT", "7500")
    monkeypatch.setenv("LONGTHREAD_SUMMARIES__GUIDANCE", "12")
    monkeypatch.setenv("LONGTHREAD_BACKGROUND__MODEL", "agent:pi")
    monkeypatch.setenv("LONGTHREAD_BACKGROUND__FALLBACKS", '["agent:codex"]')
    monkeypatch.setenv("LONGTHREAD_BACKGROUND__TASKS__VERIFY_BROAD__ENABLED", "false")
    config = load_config(home.config_file)
    assert (config.port, config.summaries.guidance) == (7500, "12")
    assert [each.model for each in config.background.plan("historian").models] == ["agent:pi", "agent:codex"]
    assert config.background.tasks["verify-broad"].enabled is False
    assert load_config(tmp_path / "config.toml") == Config()


@pytest.mark.parametrize(
    ("name", "words"), [("MEMORY__HINT", "`hints`?"), ("MEMORY__HINTS", "`bool`"), ("PORT", "`int`")]
)
def test_a_bad_variable_is_named(project, monkeypatch, name, words):
    monkeypatch.setenv(f"LONGTHREAD_{name}", "maybe")
    message = cli("config", "check", status=1)
    assert f"LONGTHREAD_{name}: " in message
    assert words in message


def test_a_repository_sets_nothing_that_matters(project, own_file):
    own_file.write_text(HOSTILE)
    assert project_layer(project).values == {}
    assert for_project(Config(), project) == Config()
    message = cli("config", "check", status=1)
    assert f"{own_file}, line 3: a repository cannot set `providers.anthropic.url`" in message
    assert "5 more keys" in message
    assert "line 3: a repository cannot set" in cli("status")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("memory = [", "cannot be read as TOML"),
        ("memory = 3", "cannot set `memory`"),
        ("[memory]\nhint = false", "line 2: unknown field `hint` in [memory]. Did you mean `hints`?"),
        ('[memory]\nhints = "no"', "`bool`"),
        ("[memory.hints]\nx = 1", "`bool`"),
        ("[background.tasks.verfy]\nenabled = false", "line 1: there is no task 'verfy'. Did you mean `verify`?"),
        ('"\\u001b[2J" = 1', "\\x1b[2J"),
        ("a." * 3000 + "a = 1", "ignored"),
        ("#" * 20_000, "at most"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_in_a_repository_is_reported_and_stops_nothing(project, own_file, text, words):
    own_file.write_text(text)
    assert for_project(Config(), project) == Config()
    assert words in cli("config", "check", status=1)


def test_a_linked_project_file_is_not_read(project, own_file, tmp_path):
    (tmp_path / "private").write_text("hunter2 = 1")
    own_file.symlink_to(tmp_path / "private")
    assert "plain file" in (message := cli("config", "check", status=1))
    assert "hunter2" not in message


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("# port\n\nprot = 1", 3, "Did you mean `port`?"),
        ("port = 1\n[memroy]\nhints = true", 2, "Did you mean `memory`?"),
        ("hints = false", 1, "It belongs under [memory]."),
        ('[summaries]\nguidance = """\n[memory]\nhint = 1\n"""\n[memory]\nhint = 1', 7, "Did you mean `hints`?"),
        ('[models.a]\nwindow = 9000\n[models."b.1"]\nwindwo = 1', 4, "Did you mean `window`?"),
        ('[background]\nfallbacks = [\n{ modle = "agent:pi" },\n]', 2, "Did you mean `model`?"),
        ('[background]\ntimeout = 900\nmodel = "haiku"', 3, "anthropic:ID"),
        ("[background]\n\ntasks.verify.enbled = true", 3, "Did you mean `enabled`?"),
        ("\n[background.tasks.verfy]\nenabled = true", 2, "Did you mean `verify`?"),
    ],
)
def test_a_slip_gets_its_line_and_a_suggestion(text, line, words, line_end):
    with pytest.raises(UserError) as caught:
        check_config(text.replace("\n", line_end))
    assert str(caught.value).startswith(f"config.toml, line {line}: ")
    assert words in str(caught.value)


def test_the_schema_describes_every_key_and_has_no_null():
    text = cli("config", "schema")
    schema = json.loads(text)
    assert list(schema["properties"]) == [field.name for field in msgspec.structs.fields(Config)]
    for table in schema, *schema["$defs"].values():
        assert table["additionalProperties"] is False
        assert [name for name, key in table["properties"].items() if not key.get("description")] == []
    assert (schema["properties"]["port"]["maximum"], "null" in text) == (65_535, False)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_setting_a_key_keeps_comments_links_and_modes(home, tmp_path, line_end):
    text = "# Mine.\nport = 7500  # why\n\n[memory]\nhints = true # noisy\n".replace("\n", line_end)
    (real := tmp_path / "dotfiles.toml").write_bytes(text.encode())
    real.chmod(0o640)
    home.config_file.symlink_to(real)
    set_keys(home, {("memory", "hints"): False, ("models", "a-4.1", "window"): 9000, ("background", "url"): None})
    added = '\n[models."a-4.1"]\nwindow = 9000\n'.replace("\n", line_end)
    assert real.read_bytes().decode() == text.replace("true", "false") + added
    assert (home.config_file.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)


def test_a_bad_or_stale_save_leaves_the_file(home):
    save_config(home, "port = 7500\n", replacing="")
    with pytest.raises(UserError, match="line 1"):
        save_config(home, "port = 0")
    with pytest.raises(UserError, match="changed since"):
        save_config(home, "port = 1", replacing="")
    with pytest.raises(UserError, match="not a table"):
        set_keys(home, {("port", "x"): 1})
    assert home.config_file.read_text() == "port = 7500\n"
    assert home.config_file.stat().st_mode & 0o777 == 0o600
