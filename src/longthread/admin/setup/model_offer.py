"""Background models that could run here, what they are likely to cost, and a test call."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import tomlkit

from longthread.agents.table import AGENTS
from longthread.background.llm import open_run
from longthread.config.config import Config, load_config, parse_toml, read_text
from longthread.config.home import Home
from longthread.config.model_catalog import model_facts
from longthread.store.connect import open_own_store

_SMALL_MODELS = {
    "anthropic:claude-haiku-4-5": ("ANTHROPIC_API_KEY",),
    "openai:gpt-6-luna": ("OPENAI_API_KEY",),
    "google:gemini-3.5-flash-lite": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
}
_WRITTEN_SHARE = 500 / 10_000  # the longest summary, of a usual span
_TEST_SECONDS = 60
_TEST_OUTPUT = 1_000  # tokens; a model that reasons needs some before its first word


def offers(environment: Mapping[str, str]) -> list[str]:
    keyed = [model for model, variables in _SMALL_MODELS.items() if any(map(environment.get, variables))]
    headless = [name for name, agent in AGENTS.items() if agent.runs_headless]
    return keyed + [f"agent:{name}" for name in headless if shutil.which(name, path=environment.get("PATH"))]


def likely_cost(config: Config, model: str) -> str:
    """What summaries are likely to cost with this model, given that they read each message once."""
    kind, _, name = model.partition(":")
    if kind == "agent":
        return "counts against that agent's own plan or key"
    facts = model_facts(config, name)
    if facts.dollars_per_token is None:
        return "no known price, so only the cap in tokens holds"
    dollars = 1e6 * facts.dollars_per_token * (1 + _WRITTEN_SHARE * facts.prices.output)
    return f"about ${dollars:,.2f} to summarise a million tokens of conversation"


def try_model(home: Home, choice: Mapping[str, str]) -> None:
    """One short request to this model alone, recorded and capped like any run. Raises ModelFailure."""
    caps = load_config(home.config_file).background
    background = {**choice, "daily_dollars": caps.daily_dollars, "daily_tokens": caps.daily_tokens}
    document = parse_toml(read_text(home.config_file), home.config_file) | {"background": background}
    with tempfile.TemporaryDirectory() as folder, open_own_store(home) as database:
        trial = replace(home, config_file=Path(folder, "config.toml"))
        trial.config_file.write_text(tomlkit.dumps(document), encoding="utf-8")
        with open_run(trial, database, "sidekick", "setup") as run:
            run.ask(
                "This is a test of the connection.", "Say: ready", timeout=_TEST_SECONDS, output_tokens=_TEST_OUTPUT
            )
