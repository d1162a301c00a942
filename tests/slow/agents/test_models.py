"""The catalog knows the model that each pinned agent picks when the user has named none."""

import json
import re
from dataclasses import replace

import pytest
from slow.agents.drivers import DRIVERS, KEY
from slow.agents.harness import open_bench

from longthread.config.config import Config
from longthread.config.model_catalog import model_facts

pytestmark = pytest.mark.agents

WINDOW = 200_000


def without_a_model(name):
    def config(url):
        files = DRIVERS[name].config(url)
        if name in ("pi-anthropic", "omp"):
            (path,) = (path for path in files if "models." in path)
            files[path] = json.dumps({"providers": {"anthropic": {"baseUrl": url}}})
        chosen = r'model = ".*"|"model": "[^"]*", |, "model": \{[^}]*\}'
        return {path: re.sub(chosen, "", text) for path, text in files.items()}

    driver = DRIVERS[name]
    start = driver.start[2:] if driver.start[0] == "--model" else driver.start
    return replace(driver, config=config, start=start, variables=driver.variables | {"ANTHROPIC_API_KEY": KEY})


# OpenCode 2 is missing: it picks a free model of its own service, which cannot be pointed at the simulator.
@pytest.mark.parametrize("name", ["gemini", "omp", "opencode", "pi-anthropic"])
def test_the_default_model_has_a_price(name, tmp_path):
    with open_bench(without_a_model(name), tmp_path, WINDOW) as bench:
        (turn,) = bench.run(*bench.driver.start, *bench.driver.alone, "Hello.", through_proxy=False)
    assert model_facts(Config(), turn.request.model).dollars_per_token, turn.request.model


@pytest.mark.parametrize("choice", [(), ("--model", "sonnet"), ("--model", "haiku"), ("--model", "fable")], ids=str)
def test_claude_codes_windows_and_prices_are_ours(choice, tmp_path):
    with open_bench(without_a_model("claude"), tmp_path, WINDOW) as bench:
        steps = [[bench.driver.read(tmp_path / "missing")]]  # The second request reads the cache.
        bench.run(*bench.driver.start, *choice, "--output-format=json", "Hello.", steps=steps, through_proxy=False)
    ((model, used),) = json.loads(bench.output)["modelUsage"].items()
    facts = model_facts(Config(), model)
    tokens = [used[f"{kind}Tokens"] for kind in ("input", "cacheReadInput", "cacheCreationInput", "output")]
    prices = [1, facts.prices.read, facts.prices.write, facts.prices.output]
    assert used["cacheReadInputTokens"] > 0
    assert used["contextWindow"] == facts.window
    assert used["costUSD"] == pytest.approx(
        facts.dollars_per_token * sum(map(float.__mul__, map(float, tokens), prices))
    )


def test_codexs_windows_are_ours(tmp_path):
    with open_bench(without_a_model("codex"), tmp_path, WINDOW) as bench:
        (turn,) = bench.run(*bench.driver.start, "Hello.", through_proxy=False)
        models = json.loads(bench.sandbox.execute("codex", "debug", "models", "--bundled").stdout)["models"]
    windows = {model["slug"]: model["context_window"] for model in models if model["visibility"] == "list"}
    assert windows == {model: model_facts(Config(), model).window for model in windows}
    assert turn.request.model in windows
    assert model_facts(Config(), turn.request.model).dollars_per_token
