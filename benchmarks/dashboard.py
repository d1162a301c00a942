"""The daemon's CPU time for each of the Session page's questions, on a session of 140,000 messages.

The messages go through the real engine, in one request. The rows of 70,000 requests are made up.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import insert

from longthread.background.historian.editing import list_blocks
from longthread.config.config import Config
from longthread.config.home import Home
from longthread.core.agents.headers import Caller
from longthread.core.dialects import DIALECTS
from longthread.daemon.dashboard.actions import perform
from longthread.daemon.dashboard.api import cache, session
from longthread.daemon.dashboard.site import Site
from longthread.engine.engine import Engine, Incoming
from longthread.evaluation.simulator import Client, Reply, User
from longthread.knowledge.history.branch import Branch
from longthread.store.connect import open_database
from longthread.store.database import Database
from longthread.store.projects import register_checkout
from longthread.store.requests import RequestRecord
from longthread.store.schema import requests
from longthread.store.sessions import Session, list_sessions

REQUESTS = 70_000


def fill(database: Database, folder: Path) -> Session:
    turns = [turn for n in range(REQUESTS) for turn in (User(f"Do step {n}."), Reply(f"Step {n} is done."))]
    body = Client("chat", "", turns=[*turns, User("Go on.")]).body()
    incoming = Incoming(DIALECTS["chat"], body, register_checkout(database, folder), "simulator", Caller())
    Engine(database, Config()).prepare(incoming, time.time())
    (made,) = list_sessions(database, None)
    blank = dict.fromkeys(RequestRecord._fields, 1) | {"session_id": made.id, "model": "simulated"}
    rows = [blank | {"head": 2 * n + 1, "fold": n // 25, "history_estimate": 900 * n} for n in range(REQUESTS)]
    with database.write() as connection:
        connection.execute(insert(requests), rows)
    return made


with TemporaryDirectory() as name, open_database(Home.at(Path(name)).database) as database:
    made, site = fill(database, Path(name)), Site(Home.at(Path(name)), database, list)
    top = list_blocks(Branch.used_last(database, made))[0]
    for action, arguments in [
        (session.status, {}),
        (session.trend, {}),
        (session.outline, {}),
        (session.children, {"block": top.id}),
        (session.messages, {"span": "m70000-m70080"}),
        (session.original, {"ref": "m70000"}),
        (cache.requests, {"only_misses": True}),
    ]:
        started = time.process_time()
        size = len(perform(action, site, {"id": made.id, **arguments}))
        print(f"{action.__name__:10}{(time.process_time() - started) * 1000:6.0f} ms{size:9,} bytes")
