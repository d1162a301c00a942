"""The real engine and store in front of the simulator, with no socket and a clock that tests move."""

import json
import time
from dataclasses import replace

from support.postgres import store_for

from longthread.config.config import Config, ModelSettings
from longthread.config.home import Home
from longthread.core.agents.headers import Caller
from longthread.core.dialects import DIALECTS
from longthread.engine.engine import Engine, Incoming
from longthread.engine.exchange import Exchange
from longthread.evaluation.simulator import Client, Model, Playback, Provider
from longthread.knowledge.history.originals import expand, export_lines
from longthread.knowledge.history.status import session_status
from longthread.store.connect import open_store
from longthread.store.projects import register_checkout
from longthread.store.sessions import list_sessions

DIALECT_NAMES = list(DIALECTS)


class Rig:
    def __init__(self, folder, window=16_000, settings=None, **model):
        """`window` is the provider's. The config gives the same one, unless `settings` says otherwise."""
        self.now = 1_000_000.0
        self.host = ""  # the provider's
        self.playback = Playback()
        self.provider = Provider(self.playback, Model(window=window, **model), lambda: self.now)
        self.config = Config(models={"simulated": settings or ModelSettings(window=window)})
        self.home = Home.at(folder)
        self.database = store_for(self.home)
        self.checkout = register_checkout(self.database, folder)
        self.restart()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.database.close()

    def restart(self):
        self.engine = Engine(self.database, self.config, self.home)

    def move_to(self, home, folder):
        """Onto the store that commands open, in their project and at their time."""
        self.database.close()
        self.database, self.now = open_store(home), time.time()
        self.checkout = register_checkout(self.database, folder)
        self.restart()
        return self

    def client(self, dialect="anthropic", hint="", **options):
        return Client(dialect, self.transport(dialect, Caller(hint)), **options)

    def renamed(self, client, hint):
        """The same history under another session header, as after an agent's fork."""
        return replace(client.fork(), target=self.transport(client.dialect, Caller(hint)))

    def transport(self, dialect, caller):
        return lambda body: self.post(dialect, body, caller)

    def post(self, dialect, body, caller=Caller()):  # noqa: B008
        self.now += 1
        incoming = self.incoming(dialect, body, caller)
        return Exchange.prepare(self.engine, incoming, lambda: self.now).run(self.provider.transport(dialect))

    def incoming(self, dialect, body, caller=Caller()):  # noqa: B008
        return Incoming(DIALECTS[dialect], body, self.checkout, "simulator", caller, host=self.host)

    def play(self, client, turns):
        for _ in client.play(turns, self.playback):
            pass
        return client

    @property
    def last(self):
        return self.provider.records[-1]

    def sessions(self):
        return list_sessions(self.database, None)

    def status(self):
        return session_status(self.database, self.sessions()[0])

    def causes(self):
        return [fold.cause for fold in self.status().folds]

    def exported(self, session=None):
        return [json.loads(line) for line in export_lines(self.database, (session or self.sessions()[0]).id)]

    def ref_of(self, text, session=None):
        (ref,) = [line["ref"] for line in self.exported(session) if text in json.dumps(line["message"])]
        return ref

    def expand(self, ref, session=None):
        return "".join(expand(self.database, (session or self.sessions()[0]).id, ref))
