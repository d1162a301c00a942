"""No agent is left with neither folds nor its own compaction, whichever API it calls.

Every credential is made up, and the agents have no way to a cloud's login or metadata service.
"""

import json
from dataclasses import replace

import pytest
from slow.agents.drivers import CLAUDE_OFFLINE, DRIVERS, KEY, LIMIT, claude
from slow.agents.features import TASK, WINDOW, holds_module, reads
from slow.agents.harness import SUMMARY, open_bench

from longthread.evaluation.simulator.bedrock import SECRET_KEY

pytestmark = pytest.mark.agents

AWS = {
    "AWS_ACCESS_KEY_ID": "AKIAMADEUP",
    "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
    "AWS_SESSION_TOKEN": "made-up-token",
    "AWS_REGION": "us-east-1",
}
VERTEX = {"CLAUDE_CODE_SKIP_VERTEX_AUTH": "1", "ANTHROPIC_VERTEX_PROJECT_ID": "made-up", "ANTHROPIC_AUTH_TOKEN": KEY}
CLOUDS = {
    "BEDROCK": ("us.anthropic.claude-opus-5-6", AWS, "/invoke-with-response-stream"),
    "VERTEX": ("claude-opus-5-6", VERTEX, ":streamRawPredict"),
    "FOUNDRY": ("claude-sonnet-5-6", {"ANTHROPIC_FOUNDRY_API_KEY": KEY}, "/v1/messages?beta=true"),
}


def claude_on(cloud):
    model, variables, _ = CLOUDS[cloud]

    def config(url):
        settings = {"env": {f"CLAUDE_CODE_USE_{cloud}": "1", f"ANTHROPIC_{cloud}_BASE_URL": url}}
        return {".claude/settings.json": json.dumps(settings)}

    return replace(claude(model, "unused"), config=config, variables=variables | CLAUDE_OFFLINE)


@pytest.mark.parametrize("cloud", CLOUDS)
def test_claude_code_folds_and_compacts_on_a_cloud(cloud, tmp_path):
    with open_bench(claude_on(cloud), tmp_path, WINDOW) as bench:
        turns = bench.run(*bench.driver.start, TASK, steps=reads(bench, range(14)))
        assert turns[-1].path.endswith(CLOUDS[cloud][2])
        assert not holds_module(turns[-1].text, 0)
        assert TASK in turns[-1].text
        (session,) = bench.sandbox.sessions()
        first, *_, last = map(json.loads, bench.sandbox.longthread("export", session["id"]).splitlines())
        assert TASK in json.dumps(first)  # not one of the probes with which it starts
        assert "Finished." in json.dumps(last)  # which only the stream can have given

        bench.driver.compact(bench)  # The proxy answers, in the cloud's kind of stream.
        assert len(bench.turns) == len(turns)
        (turn,) = bench.resume("After the summary.")
        assert TASK in turn.text
        assert bench.faults() == []


def test_claude_code_on_bedrock_after_an_install(tmp_path):
    with open_bench(claude_on("BEDROCK"), tmp_path, WINDOW) as bench:
        bench.sandbox.longthread("install", "claude")
        (turn,) = bench.run(*bench.driver.start, TASK, through_proxy=False)
        assert turn.headers["x-amz-security-token"] == AWS["AWS_SESSION_TOKEN"]
        assert len(bench.sandbox.sessions()) == 1
        assert bench.faults() == []


def test_claude_code_keeps_its_compaction_on_a_cloud_that_is_not_carried(tmp_path):
    def config(url):
        settings = {"env": {"CLAUDE_CODE_USE_MANTLE": "1", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": url}}
        return {".claude/settings.json": json.dumps(settings)}

    variables = AWS | CLAUDE_OFFLINE | {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000"}
    variables["CLAUDE_CODE_GATEWAY_HINT_HEADERS"] = "1"  # so that the simulator can tell a request for a summary
    with open_bench(replace(DRIVERS["claude"], config=config, variables=variables), tmp_path, 200_000) as bench:
        assert_it_compacts_by_itself(bench)
        assert "keeps its own compaction" in bench.errors


@pytest.mark.parametrize("name", ["opencode", "opencode-2", "omp"])
def test_an_agent_that_picks_its_provider_as_it_runs_keeps_its_compaction(name, tmp_path):
    def config(url):
        """A call with an AWS signature goes around the proxy, as all calls to Bedrock do."""
        signed = '"headers": {"authorization": "AWS4-HMAC-SHA256 made-up"}, '
        key = '"settings"' if name == "opencode-2" else '"baseURL"' if name == "opencode" else '"baseUrl"'
        return {path: text.replace(key, signed + key) for path, text in DRIVERS[name].config(url).items()}

    with open_bench(replace(DRIVERS[name], config=config), tmp_path, 200_000) as bench:
        assert_it_compacts_by_itself(bench)
        assert name != "omp" or "do not go through longthread" in bench.errors


def assert_it_compacts_by_itself(bench):
    singles = [call for (call,) in reads(bench, range(44))]
    turns = bench.run(*bench.driver.start, TASK, steps=[singles[at : at + 4] for at in range(0, len(singles), 4)])
    assert any(SUMMARY in turn.text for turn in turns)
    assert max(turn.usage.tokens for turn in turns) < 1.2 * LIMIT["context"]
    assert bench.sandbox.sessions() == []
