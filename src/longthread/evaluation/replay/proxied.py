"""The real engine between a player's client and its provider, with no sockets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from longthread.background.historian.backlog import QUIET_SECONDS
from longthread.config.config import Config
from longthread.core.dialects import DIALECTS
from longthread.engine.engine import Engine, Incoming
from longthread.engine.exchange import Exchange
from longthread.engine.tools.table import TOOLS
from longthread.evaluation.replay.player import Player
from longthread.evaluation.simulator import Tool
from longthread.knowledge.history.additions import Additions, additions_in
from longthread.store.connect import open_database
from longthread.store.database import Database
from longthread.store.folds import list_folds
from longthread.store.problems import list_problems
from longthread.store.projects import register_checkout
from longthread.store.views import last_view

Worker = Callable[[Database, str, float], None]  # gets the session and the time, between requests


@contextmanager
def proxied(player: Player, config: Config, worker: Worker | None = None) -> Iterator["Relay"]:
    """Give the player our tools, and send its requests through an engine whose store lasts as long as this block."""
    with (
        TemporaryDirectory(prefix="longthread-replay-") as folder,
        open_database(Path(folder, "replay.db")) as database,
    ):
        engine = Engine(database, config)
        relay, client = Relay(engine, player, Path(folder), worker), player.client
        ours = (Tool(tool.name, tool.description, tool.input_schema()) for tool in TOOLS)
        player.client = replace(client, target=relay, tools=[*client.tools, *ours])
        yield relay
        player.run.added = relay.additions()
        relay.let_work(player.clock.now + QUIET_SECONDS)  # the end of a session is summarised, and paid for, too
        engine.problems.save()
        player.run.problems += sorted({problem.text for problem in list_problems(database, since=0)})


class Relay:
    def __init__(self, engine: Engine, player: Player, folder: Path, worker: Worker | None) -> None:
        self._engine, self._player, self._worker = engine, player, worker
        self.database, self.checkout = engine.database, register_checkout(engine.database, folder)
        self._dialect = DIALECTS[player.client.dialect]
        self._fold, self._session_id = 0, ""

    def __call__(self, body: bytes) -> tuple[int, bytes]:
        engine, now = self._engine, self._player.clock.now
        self.let_work(now)
        exchange = Exchange.prepare(engine, Incoming(self._dialect, body, self.checkout, "simulator"), lambda: now)
        status, answer = exchange.run(self._player.meter)
        self._session_id = exchange.attempt.session_id or self._session_id
        if exchange.attempt.fold > self._fold:
            self._player.run.note_cut(list_folds(self.database, self._session_id, after=self._fold)[-1].cause)
            self._fold = exchange.attempt.fold
        return status, answer

    def additions(self) -> Additions:
        view = last_view(self.database, self._session_id)
        return additions_in(view) if view else Additions()

    def let_work(self, now: float) -> None:
        if self._worker and self._session_id:
            self._worker(self.database, self._session_id, now)
