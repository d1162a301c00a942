"""The worker's entry point. Running daemons start it by this name, so it stays here."""

import logging
import os
import sys
from pathlib import Path

_IDLE_SECONDS = 120
_NICENESS, _SWITCH_SECONDS = 5, 0.0002


def _step_back() -> None:
    """But not far: requests wait while a job holds the store's lock, so it must get on even on a busy machine."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    sys.setswitchinterval(_SWITCH_SECONDS)


def main(config_file: str, data: str) -> None:
    _step_back()  # before the imports, which take a second
    from filelock import FileLock

    from longthread.background.lifeline import end_with_the_daemon
    from longthread.background.worker.handlers import HANDLERS
    from longthread.background.worker.loop import work_until_idle
    from longthread.config.home import Home
    from longthread.store.connect import open_store

    home = Home(Path(config_file), Path(data))
    if os.environ.get("LONGTHREAD_HOME"):  # it may be relative to where the daemon was started
        os.environ["LONGTHREAD_HOME"] = data
    logging.basicConfig(format="%(asctime)s %(levelname)s worker: %(message)s")
    end_with_the_daemon()  # every job is safe to kill
    with FileLock(home.data / "worker.lock", mode=0o600), open_store(home) as database:
        work_until_idle(home, database, HANDLERS, _IDLE_SECONDS)


main(*sys.argv[1:])
