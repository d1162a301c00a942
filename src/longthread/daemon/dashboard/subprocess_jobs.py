"""Work that the daemon leaves to a child process, so that it stays small and answers the agents at once."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from longthread.config.home import Home
from longthread.errors import UserError
from longthread.jsontext import dumps, loads
from longthread.knowledge.search.filters import Filters
from longthread.store.connect import open_store
from longthread.store.database import Database
from longthread.store.projects import Checkout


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
        return {"hits": found.hits, "notices": found.notices}


class Dream(Struct, tag=True):
    checkout: Checkout
    task: str

    def run(self, home: Home, database: Database) -> object:
        from longthread.background.dreamer.dream import dream

        return dream(home, database, self.checkout, self.task).summary


def send(home: Home, job: Search | Dream, timeout: float | None = None) -> Any:
    """Wait for what the job gives. Its `UserError` is raised here."""
    command = [sys.executable, "-P", "-m", __name__, str(home.config_file), str(home.data)]
    order = dumps(msgspec.to_builtins(job))
    try:
        done = subprocess.run(command, input=order, stdout=subprocess.PIPE, cwd=home.data, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise UserError(f"It took more than {timeout:g} s and was stopped. Try the command in a terminal.") from None
    if done.returncode:
        raise UserError(f"Its process ended with status {done.returncode}. Try the command in a terminal.")
    answer = loads(done.stdout)
    if "error" in answer:
        raise UserError(answer["error"])
    return answer["result"]


def _serve(home: Home) -> dict[str, object]:
    job: Search | Dream = msgspec.convert(loads(sys.stdin.buffer.read()), Search | Dream)
    try:
        with open_store(home) as database:
            return {"result": msgspec.to_builtins(job.run(home, database))}
    except UserError as fault:
        return {"error": str(fault)}
    except Exception as fault:  # its message could quote the conversation, and a traceback would reach the log
        return {"error": f"It failed with {type(fault).__name__}. The same command in a terminal says more."}


if __name__ == "__main__":
    sys.stdout.buffer.write(dumps(_serve(Home(*map(Path, sys.argv[1:])))))
