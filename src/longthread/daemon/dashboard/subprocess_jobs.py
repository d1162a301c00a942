"""Work that the daemon leaves to a child process, so that it stays small and answers the agents at once."""

import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from longthread.background.lifeline import end_with_the_daemon
from longthread.config.home import Home
from longthread.errors import UserError
from longthread.jsontext import dumps, loads
from longthread.knowledge.search.filters import Filters
from longthread.store.connect import open_store
from longthread.store.database import Database
from longthread.store.projects import Checkout
from longthread.store.sessions import find_session


class Search(Struct, tag=True):
    checkout: Checkout
    query: str
    kinds: list[str]
    since: float | None
    file: str
    limit: int

    def run(self, home: Home, database: Database) -> object:
        from longthread.knowledge.search.searcher import search  # with numpy and the embedding model

        filters = Filters(self.kinds, since=self.since, file=self.file)
        found = search(home, database, self.checkout, self.query, filters, self.limit)
        sessions = (find_session(database, name) for name in {hit.session for hit in found.hits if hit.session})
        titles = {session.id: session.title for session in sessions if session}
        return {"hits": found.hits, "notices": found.notices, "titles": titles}


class Dream(Struct, tag=True):
    checkout: Checkout
    task: str

    def run(self, home: Home, database: Database) -> object:
        from longthread.background.dreamer.dream import dream

        return dream(home, database, self.checkout, self.task).summary


def send(home: Home, job: Search | Dream, timeout: float | None = None) -> Any:
    """Wait for what the job gives. Its `UserError` is raised here."""
    command = [sys.executable, "-P", "-m", __name__, str(home.config_file), str(home.data)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=home.data) as child:
        assert child.stdin and child.stdout
        child.stdin.write(dumps(msgspec.to_builtins(job)) + b"\n")
        child.stdin.flush()  # it stays open, since the child ends when it closes
        timer, started = threading.Timer(timeout or 0, child.kill), time.monotonic()
        if timeout:
            timer.start()
        output = child.stdout.read()
        status = child.wait()
        timer.cancel()
    if status and timeout and time.monotonic() - started >= timeout:
        raise UserError(f"It took more than {timeout:g} s and was stopped. Try the command in a terminal.")
    if status:
        raise UserError(f"Its process ended with status {status}. Try the command in a terminal.")
    answer = loads(output)
    if "error" in answer:
        raise UserError(answer["error"])
    return answer["result"]


def _serve(home: Home) -> dict[str, object]:
    job: Search | Dream = msgspec.convert(loads(sys.stdin.buffer.readline()), Search | Dream)
    end_with_the_daemon()
    try:
        with open_store(home) as database:
            return {"result": msgspec.to_builtins(job.run(home, database))}
    except UserError as fault:
        return {"error": str(fault)}
    except Exception as fault:  # its message could quote the conversation, and a traceback would reach the log
        return {"error": f"It failed with {type(fault).__name__}. The same command in a terminal says more."}


if __name__ == "__main__":
    sys.stdout.buffer.write(dumps(_serve(Home(*map(Path, sys.argv[1:])))))
