"""The real engine between a player's client and its provider, with no sockets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from longthread.background.historian.backlog import QUIET_SECONDS
from longthread.config.config import Config
from longthread.core.dialects import DIALECTS
from longthread.core.dialects.answers import read_answer
from longthread.core.dialects.refusals import read_refusal
from longthread.engine.engine import Engine, Incoming
from longthread.engine.tools.table import TOOLS
from longthread.evaluation.replay.client import AppendingClient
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
        player.client = AppendingClient(client.dialect, relay, client.model, tools=[*client.tools, *ours])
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
        self._upstream = player.provider.transport(player.client.dialect)
        self._fold, self._session_id = 0, ""

    def __call__(self, body: bytes) -> tuple[int, bytes]:
        engine, now = self._engine, self._player.clock.now
        self.let_work(now)
        turn = engine.prepare(Incoming(self._dialect, body, self.checkout, "simulator"), now)
        status, answer = self._upstream(turn.body)
        while (
            status != 200 and (refusal := read_refusal(status, answer)) and (again := engine.retry(turn, refusal, now))
        ):
            turn = again
            status, answer = self._upstream(turn.body)
        if status == 200:
            engine.record(turn, read_answer(self._dialect, answer), now)
        if turn.managed and turn.managed.view.fold > self._fold:
            self._fold = turn.managed.view.fold
            self._player.run.note_cut(list_folds(engine.database, turn.managed.placement.live.id)[-1].cause)
        if turn.managed:
            self._session_id = turn.managed.placement.live.id
        return status, answer

    def additions(self) -> Additions:
        view = last_view(self.database, self._session_id)
        return additions_in(view) if view else Additions()

    def let_work(self, now: float) -> None:
        if self._worker and self._session_id:
            self._worker(self.database, self._session_id, now)
