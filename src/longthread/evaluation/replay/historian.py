"""The real historian on a replay's store, and a simulated model for it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from longthread.background.historian.backlog import TASK
from longthread.background.historian.update import update_session
from longthread.config.config import Config, load_config
from longthread.config.home import Home
from longthread.config.model_catalog import model_facts
from longthread.errors import UserError
from longthread.evaluation.replay.scores import Background
from longthread.evaluation.simulator import Model, Provider, Request, Server
from longthread.store.database import Database
from longthread.store.runs import session_spend

USUAL_MODEL = "claude-haiku-4-5"

_ASKED_FOR = re.compile(r"record of (m\d+)(?:-(m\d+))?\. Summarise it in at most (\d+) words")


class Historian:
    """Does the worker's job, with the model that `home` names."""

    def __init__(self, home: Home, priced_as: str) -> None:
        self._home = home
        self.work = Background(priced_as)
        self.failures: set[str] = set()

    def __call__(self, database: Database, session_id: str, now: float) -> None:
        report = update_session(self._home, database, session_id, now)
        self.failures |= {f"{span} kept its digest. {cause}" for span, cause in report.failed.items()}
        self.work.summaries += len(report.summarised)
        self.work.input_tokens, self.work.output_tokens, self.work.cost = session_spend(database, session_id)


def model_id(name: str) -> str:
    """Without the provider or agent that the config puts before it."""
    return re.sub(r"^(?:agent:\w+|anthropic|openai|openai-chat|google):", "", name)


@contextmanager
def simulated_historian(home: Home, model: str | None = None, *, priced: bool = True) -> Iterator[Historian]:
    """With the window and prices of `model`, or else of the user's background model. No key is read."""
    config = load_config(home.config_file)
    chosen = (choice.model for choice in config.background.plan("historian", TASK).models)
    name = model_id(model or next(chosen, None) or USUAL_MODEL)
    if priced and model_facts(config, name).dollars_per_token is None:
        raise UserError(
            f"No price is known for {name[:100]!r}. Name another model with --historian-model, or set input_price "
            "(0 for a free one) in its [models] table in config.toml."
        )
    provider = Provider(_filler, Model(window=model_facts(config, name).window))
    with TemporaryDirectory(prefix="longthread-replay-") as folder, Server(provider) as server, _no_proxy():
        scratch = Home.at(Path(folder))
        scratch.config_file.write_text(_config(config, name, server.url), encoding="utf-8")
        yield Historian(scratch, name)


@contextmanager
def _no_proxy() -> Iterator[None]:
    """The model layer honours HTTP_PROXY, which would take the transcript off this machine."""
    before = os.environ.get("no_proxy")
    os.environ["no_proxy"] = "*"
    try:
        yield
    finally:
        if before is None:
            del os.environ["no_proxy"]
        else:
            os.environ["no_proxy"] = before


def _config(config: Config, name: str, url: str) -> str:
    facts = model_facts(config, name)
    prices = {"input_price": (facts.dollars_per_token or 0) * 1e6, "output": facts.prices.output}
    background = {"model": "anthropic:simulated", "url": url, "daily_dollars": 1e6, "daily_tokens": 10**12}
    return tomlkit.dumps(
        {
            "background": background,
            "models": {"simulated": {"window": facts.window, **prices}},
            "summaries": {"guidance": config.summaries.guidance},
        }
    )


def _filler(request: Request) -> str:
    """It passes the historian's checks, and has as many words as were allowed."""
    first, last, words = _ASKED_FOR.findall(request.text)[-1]
    return f"Goal: ({first}) {'filler ' * (int(words) - 3)}({last or first})"
