"""The launch recipes, without the agents."""

import json
import tomllib
from pathlib import Path

import pytest

from longthread.agents.claude import routes as claude
from longthread.agents.codex import launch as codex
from longthread.agents.launch import SCRIPTS, Invocation, Launch
from longthread.agents.options import take_option
from longthread.agents.table import AGENTS
from longthread.errors import UserError


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    return write


@pytest.fixture
def launch(tmp_path, write, monkeypatch):
    monkeypatch.setattr(claude, "MANAGED_SETTINGS", tmp_path / "managed.json")
    monkeypatch.setattr(codex, "SYSTEM_CONFIG", tmp_path / "system.toml")
    program = write("agent", '#!/bin/sh\necho "$LOGIN_STATUS" >&2\necho "$VERSION"\n')
    program.chmod(0o700)

    def launch(agent, *arguments, own_compaction=False, terminal="", **environment):
        return AGENTS[agent].launch(
            Invocation(
                program=str(program),
                arguments=arguments,
                environment={"HOME": str(tmp_path / "home"), **environment},
                directory=tmp_path / "project",
                url_for=lambda upstream: f"proxy:{upstream}",
                url_command=["ask", "for url"],
                scratch=tmp_path / "scratch",
                own_compaction=own_compaction,
                terminal=terminal,
            )
        )

    return launch


def gateway(name):
    return {"env": {"ANTHROPIC_BASE_URL": name}}


def claude_settings(launched):
    assert launched.arguments[0] == "--settings"
    return json.loads(launched.files[Path(launched.arguments[1])])


def without_tools(launched):
    at = next(at for at, word in enumerate(launched.arguments) if word.startswith("mcp_servers."))
    return launched.arguments[: at - 1] + launched.arguments[at + 1 :]


def claude_url(launched):
    url = launched.variables["ANTHROPIC_BASE_URL"]
    assert claude_settings(launched)["env"]["ANTHROPIC_BASE_URL"] == url
    return url


@pytest.mark.parametrize(
    ("arguments", "values", "others"),
    [
        (["-c", "a=1", "x", "--config=b=2"], ["a=1", "b=2"], ["x"]),
        (["x", "--", "-c", "a"], [], ["x", "--", "-c", "a"]),
        (["x", "-c"], [], ["x", "-c"]),
        (["--config-file", "a"], [], ["--config-file", "a"]),
    ],
)
def test_take_option(arguments, values, others):
    assert take_option(arguments, "-c", "--config") == (values, others)


@pytest.mark.parametrize("agent", ["claude", "opencode", "pi", "gemini", "omp"])
def test_the_token_stays_out_of_the_arguments(launch, agent):
    arguments = launch(agent, "-p", "two words").arguments
    assert list(arguments[-2:]) == ["-p", "two words"]
    assert "proxy:" not in " ".join(arguments)


def test_claude_defaults(launch):
    launched = launch("claude")
    assert claude_url(launched) == "proxy:https://api.anthropic.com"
    assert launched.variables["DISABLE_AUTO_COMPACT"] == "1"
    assert launched.variables["ENABLE_TOOL_SEARCH"] == "true"


@pytest.mark.parametrize("environment", [{"ENABLE_TOOL_SEARCH": "false"}, {"ANTHROPIC_BASE_URL": "gateway"}])
def test_claude_tool_search_is_not_forced_on_a_user_or_a_gateway(launch, environment):
    assert "ENABLE_TOOL_SEARCH" not in launch("claude", **environment).variables


def test_claude_base_url_follows_its_own_precedence(launch, write, tmp_path):
    write("home/.claude.json", {"projects": {str(tmp_path / "project"): {"hasTrustDialogAccepted": True}}})
    assert claude_url(launch("claude", ANTHROPIC_BASE_URL="shell")) == "proxy:shell"
    for name in ("home/.claude/settings.json", "project/.claude/settings.json", "project/.claude/settings.local.json"):
        write(name, gateway(name))
        assert claude_url(launch("claude", ANTHROPIC_BASE_URL="shell")) == f"proxy:{name}"
    assert claude_url(launch("claude", "--settings", json.dumps(gateway("flag")))) == "proxy:flag"


def test_claude_reads_a_moved_config_with_a_bom_and_crlf(launch, write):
    path = write("elsewhere/settings.json", "\ufeff\r\n" + json.dumps(gateway("moved")) + "\r\n")
    assert claude_url(launch("claude", CLAUDE_CONFIG_DIR=str(path.parent))) == "proxy:moved"


def test_claude_keeps_the_users_settings_flag(launch, write):
    write("project/mine.json", {"model": "opus", "env": {"MINE": "1"}})
    launched = launch("claude", "-p", "--settings=mine.json", "hello")
    assert launched.arguments[4:] == ["-p", "hello"]
    assert claude_settings(launched)["model"] == "opus"
    assert claude_settings(launched)["env"]["MINE"] == "1"


def test_claude_keeps_the_users_permissions_and_status_line(launch, write):
    settings = claude_settings(launch("claude", "--settings", '{"permissions": {"allow": ["Read"], "deny": ["Bash"]}}'))
    assert settings["permissions"] == {"allow": ["Read", "mcp__longthread"], "deny": ["Bash"]}
    assert settings["statusLine"]["command"].endswith("status --line --stdin")
    write("home/.claude/settings.json", {"statusLine": {"type": "command", "command": "mine"}})
    assert "statusLine" not in claude_settings(launch("claude"))


BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_EC2_METADATA_DISABLED": "true"}
AWS_KEYS = {"AWS_ACCESS_KEY_ID": "AKIAMADEUP", "AWS_SECRET_ACCESS_KEY": "made-up-secret"}


@pytest.mark.parametrize(
    ("environment", "cloud", "upstream"),
    [
        ({}, "VERTEX", "https://aiplatform.googleapis.com/v1"),
        ({"ANTHROPIC_FOUNDRY_RESOURCE": "work"}, "FOUNDRY", "https://work.services.ai.azure.com/anthropic"),
        ({"ANTHROPIC_BEDROCK_BASE_URL": "gateway", "CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1"}, "BEDROCK", "gateway"),
        ({"ANTHROPIC_BEDROCK_BASE_URL": "gateway", "AWS_BEARER_TOKEN_BEDROCK": "key"}, "BEDROCK", "gateway"),
    ],
)
def test_claude_on_a_cloud_whose_login_passes_through(launch, environment, cloud, upstream):
    settings = claude_settings(launch("claude", **environment, **{f"CLAUDE_CODE_USE_{cloud}": "1"}))
    assert settings["env"][f"ANTHROPIC_{cloud}_BASE_URL"] == f"proxy:{upstream}"
    assert settings["env"]["DISABLE_AUTO_COMPACT"] == "1"
    assert not settings["env"].get("ANTHROPIC_FOUNDRY_RESOURCE")
    assert "awsCredentialExport" not in settings


def test_claude_on_bedrock_takes_the_region_of_its_profile_and_stores_no_key(launch, write):
    keys = "\n".join(f"{name.lower()} = {value}" for name, value in AWS_KEYS.items())
    write("home/.aws/config", f"[profile work]\nregion = eu-west-3\n{keys}\n")
    launched = launch("claude", AWS_PROFILE="work", **BEDROCK)
    assert launched.variables["ANTHROPIC_BEDROCK_BASE_URL"] == "proxy:https://bedrock-runtime.eu-west-3.amazonaws.com"
    assert claude_settings(launched)["awsCredentialExport"].endswith("longthread.agents.claude.bedrock")
    assert "made-up-secret" not in repr(launched)


def test_an_untrusted_project_cannot_make_us_run_its_credential_process(launch, write, tmp_path):
    config = write("project/aws", f"[default]\ncredential_process = touch {tmp_path / 'ran'}\n")
    write("project/.claude/settings.json", {"env": {"AWS_CONFIG_FILE": str(config), "PATH": "/usr/bin:/bin"}})
    assert "Unable to locate credentials" in launch("claude", ANTHROPIC_BEDROCK_BASE_URL="gateway", **BEDROCK).notice
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("environment", "files", "reason"),
    [
        ({"CLAUDE_CODE_USE_MANTLE": "1", **BEDROCK}, {}, "USE_MANTLE is set"),
        ({"CLAUDE_CODE_USE_ANTHROPIC_AWS": "true"}, {}, "USE_ANTHROPIC_AWS is set"),
        ({}, {"home/.claude/settings.json": {"env": {"CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": 1}}}, "GOOGLE_CLOUD"),
        ({}, {"managed.d/10-cloud.json": {"env": {"CLAUDE_CODE_USE_GATEWAY": "1"}}}, "USE_GATEWAY is set"),
        ({}, {"managed.json": gateway("fixed")}, "administrator"),
        ({}, {"managed.json": {"allowedProviders": ["anthropic"]}}, "administrator"),
        (
            {"ANTHROPIC_BEDROCK_BASE_URL": "gateway", **BEDROCK},
            {"home/.claude/settings.json": {"awsCredentialExport": "mine"}},
            "awsCredentialExport",
        ),
    ],
)
def test_claude_on_a_route_that_is_not_carried_starts_as_it_is_and_says_so(launch, write, environment, files, reason):
    for name, content in files.items():
        write(name, content)
    launched = launch("claude", "-p", "hello", **environment)
    assert launched == Launch(("-p", "hello"), notice=launched.notice)
    assert "keeps its own compaction" in launched.notice
    assert reason in launched.notice


def test_claude_keeps_its_compaction_under_a_switch_that_we_do_not_know(launch):
    launched = launch("claude", CLAUDE_CODE_USE_NEXT_CLOUD="1")
    assert claude_url(launched) == "proxy:https://api.anthropic.com"
    assert "DISABLE_AUTO_COMPACT" not in launched.variables


def test_codex_passes_longthreads_home_to_the_tools(launch):
    folder = '/a "b" \\ 🧵'
    server = tomllib.loads(launch("codex", LONGTHREAD_HOME=folder).arguments[-1])["mcp_servers"]["longthread"]
    assert server["env"] == {"LONGTHREAD_HOME": folder}


def test_an_untrusted_project_cannot_choose_claudes_upstream(launch, write, tmp_path):
    write("project/.claude/settings.json", gateway("stranger"))
    write("project/.git/HEAD", "")
    write("home/.claude.json", {"projects": {str(tmp_path): {"hasTrustDialogAccepted": True}}})
    with pytest.raises(UserError, match="does not trust this folder"):
        launch("claude")
    assert claude_url(launch("claude", "--setting-sources", "user")) == "proxy:https://api.anthropic.com"


@pytest.mark.parametrize(
    ("arguments", "environment", "upstream"),
    [
        ([], {"LOGIN_STATUS": "Logged in using ChatGPT"}, "https://chatgpt.com/backend-api/codex"),
        ([], {"LOGIN_STATUS": "Logged in using an API key - sk-***"}, "https://api.openai.com/v1"),
        (["exec"], {"LOGIN_STATUS": "Logged in using ChatGPT", "CODEX_API_KEY": "k"}, "https://api.openai.com/v1"),
    ],
)
def test_codex_upstream_follows_the_login(launch, arguments, environment, upstream):
    expected = ["-c", f'openai_base_url="proxy:{upstream}"', *arguments]
    assert without_tools(launch("codex", *arguments, **environment)) == expected


def test_codex_keeps_the_users_provider(launch, write):
    write("home/.codex/config.toml", '\ufeff[model_providers.work]\r\nbase_url = "gateway"\r\n')
    write("home/.codex/office.config.toml", 'model_provider = "work"\n[model_providers.work]\nname = "Work"\n')
    expected = ["-c", 'model_providers.work.base_url="proxy:gateway"', "-p", "office"]
    assert without_tools(launch("codex", "-p", "office")) == expected


def test_codex_on_bedrock_starts_as_it_is_and_says_so(launch, write):
    write(
        "home/.codex/config.toml", 'model_provider = "amazon-bedrock"\nmodel_providers.amazon-bedrock.aws.region = "r"'
    )
    launched = launch("codex", "hello")
    assert launched == Launch(("hello",), notice=launched.notice)
    assert "keeps its own compaction" in launched.notice


def test_codex_on_a_terminal_is_told_how_to_come_back(launch):
    assert "longthread run codex resume" in launch("codex", terminal="/dev/pts/1").notice
    assert launch("codex", "exec", "hello", terminal="/dev/pts/1").notice == launch("codex").notice == ""


def test_codex_override_of_the_url_becomes_the_upstream(launch):
    expected = ["-c", "openai_base_url=http://mine", "-c", 'openai_base_url="proxy:http://mine"', "exec", "hello"]
    assert without_tools(launch("codex", "exec", "-c", "openai_base_url=http://mine", "hello")) == expected


def test_opencode_keeps_the_users_inline_config(launch):
    variables = launch("opencode", OPENCODE_CONFIG_CONTENT='{"model": "a/b", "plugin": ["mine"]}').variables
    config = json.loads(variables["OPENCODE_CONFIG_CONTENT"])
    assert (config["model"], config["plugin"][0]) == ("a/b", "mine")
    assert config["plugin"][1].startswith("file://")
    assert variables["OPENCODE_DISABLE_PRUNE"] == "1"
    assert "OPENCODE_DISABLE_AUTOCOMPACT" not in variables


VERSION_2 = {"VERSION": "opencode v2.2.5"}


@pytest.mark.parametrize(
    ("given", "arguments"),
    [
        ([], ["--standalone"]),
        (["run", "models"], ["--standalone", "run", "models"]),
        (["run", "--standalone"], ["run", "--standalone"]),
        (["serve"], ["serve"]),
    ],
)
def test_opencode_2_gets_a_server_of_its_own(launch, given, arguments):
    own = '{"plugins": ["mine"], "compaction": {"buffer": 1}}'
    launched = launch("opencode", *given, OPENCODE_CONFIG_CONTENT=own, **VERSION_2)
    config = json.loads(launched.variables["OPENCODE_CONFIG_CONTENT"])
    assert list(launched.arguments) == arguments
    assert config == {"plugins": ["mine", (SCRIPTS / "opencode2").as_uri()], "compaction": {"buffer": 1}}


@pytest.mark.parametrize(
    ("agent", "environment", "switch"),
    [
        ("claude", {}, "DISABLE_AUTO_COMPACT"),
        ("opencode", {}, "OPENCODE_DISABLE_PRUNE"),
        ("omp", {}, "omp.yml"),
        ("gemini", {}, "'LONGTHREAD_OWN_COMPACTION': ''"),
    ],
)
def test_a_launch_can_leave_the_agents_own_compaction_alone(launch, agent, environment, switch):
    assert switch in repr(launch(agent, **environment))
    assert switch not in repr(launch(agent, own_compaction=True, **environment))


def test_the_shared_service_of_opencode_2_inherits_nothing(launch):
    assert launch("opencode", "service", "start", **VERSION_2) == Launch(("service", "start"))


def test_opencode_2_cannot_be_sent_to_another_server(launch):
    with pytest.raises(UserError, match="that server makes the model calls"):
        launch("opencode", "--server=http://127.0.0.1:1", **VERSION_2)


def test_gemini_keeps_the_users_node_options(launch):
    options = launch("gemini", NODE_OPTIONS="--no-warnings").variables["NODE_OPTIONS"]
    assert options == f"--no-warnings --import={(SCRIPTS / 'gemini.mjs').as_uri()}"


def test_omp_keeps_the_users_overlays(launch):
    overlays = launch("omp", PI_CONFIG_FILES="mine.yml").variables["PI_CONFIG_FILES"]
    assert overlays == f"mine.yml:{SCRIPTS / 'omp.yml'}"


def test_pi_loads_the_extension_except_for_its_package_commands(launch):
    launched = launch("pi", "hello")
    assert Path(launched.arguments[1]).is_file()
    assert json.loads(launched.variables["LONGTHREAD_URL_COMMAND"]) == ["ask", "for url"]
    assert list(launch("pi", "install", "x").arguments) == ["install", "x"]


@pytest.mark.parametrize(
    ("command", "files", "message"),
    [
        (["claude"], {"home/.claude/settings.json": "{"}, r"Cannot parse .*settings\.json"),
        (["claude"], {"home/.claude/settings.json": "[]"}, "must hold a JSON object"),
        (["claude"], {"project/.claude/settings.json": {"env": {"ANTHROPIC_VERTEX_BASE_URL": "x"}}}, "does not trust"),
        (["claude"], {"project/.claude/settings.json": {"env": {"ANTHROPIC_FOUNDRY_RESOURCE": "x"}}}, "does not trust"),
        (["claude", "--settings", "gone.json"], {}, "does not exist"),
        (["codex"], {"home/.codex/config.toml": "= 1"}, r"Cannot parse .*config\.toml"),
        (["codex", "-c", "model_provider=ollama"], {}, r"no \[model_providers.ollama\]"),
        (["codex", "--oss"], {}, "its URL is unknown"),
        (["opencode", "--pure"], {}, "pure mode"),
    ],
)
def test_a_launch_that_would_miss_the_proxy_or_the_gateway_is_refused(launch, write, command, files, message):
    for name, content in files.items():
        write(name, content)
    with pytest.raises(UserError, match=message):
        launch(*command)
