"""Starting the worker process whenever the queue has something due."""

import asyncio
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

from longthread.config.home import Home
from longthread.daemon.tuning import give_memory_back
from longthread.engine.engine import Engine
from longthread.store import jobs
from longthread.store.database import Database

_SETTLE_SECONDS = 5  # a burst of requests makes one job
_PARTING_SECONDS = 0.5
_CHECK_SECONDS = 60  # for jobs that a command has queued, or that are due by the clock


class WorkerKeeper:
    def __init__(self, home: Home, engine: Engine) -> None:
        self._home, self._engine = home, engine
        self._loop, self._woken = asyncio.get_running_loop(), asyncio.Event()
        self._changed: set[tuple[Database, str]] = set()
        self._worker: subprocess.Popen[bytes] | None = None
        self.watch(engine)

    def watch(self, engine: Engine) -> None:
        """A job belongs to the user whose engine took the reply."""
        engine.on_reply = partial(self._note, engine.database)

    async def run(self) -> None:
        """Start the worker whenever a job is due. Cancelling this also ends the worker."""
        try:
            while True:
                await asyncio.sleep(_SETTLE_SECONDS)
                self._woken.clear()
                await asyncio.to_thread(self._hand_over)
                try:
                    await asyncio.wait_for(self._woken.wait(), _CHECK_SECONDS)
                except TimeoutError:
                    give_memory_back()  # here, so that an idle daemon has one timer only
        finally:
            self._queue_changed()
            if self._worker:
                with suppress(subprocess.TimeoutExpired):  # on losing its input it ends the agents that it runs
                    self._worker.communicate(timeout=_PARTING_SECONDS)
                self._worker.kill()
                self._worker.wait()

    def _note(self, database: Database, session_id: str) -> None:
        self._changed.add((database, session_id))
        if not (self._woken.is_set() or self._loop.is_closed()):
            self._loop.call_soon_threadsafe(self._woken.set)

    def _queue_changed(self) -> None:
        """These writes sync the store, so a power cut can only take the messages of the last few seconds."""
        failed = set()
        while self._changed:
            failed.add(change := self._changed.pop())
            with self._engine.problems.survived("Background work could not be queued yet."):
                database, session_id = change
                if jobs.enqueue(database, "session", session_id, time.time()):
                    failed.remove(change)
        self._changed |= failed

    def _hand_over(self) -> None:
        self._queue_changed()
        with self._engine.problems.survived("The worker could not be started."):
            is_running = self._worker and self._worker.poll() is None
            if not is_running and jobs.due_kinds(self._engine.database, time.time()):
                home = self._home
                command = [sys.executable, "-P", "-m", "longthread.worker", str(home.config_file), str(home.data)]
                self._worker = subprocess.Popen(command, stdin=subprocess.PIPE, cwd=home.data)
