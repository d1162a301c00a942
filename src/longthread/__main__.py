"""The `longthread` program."""

import atexit
import gc

_FIRST_COLLECTION = 50_000  # objects


def run() -> None:
    # A quick command would spend a fifth of its time collecting garbage: among its imports, and as it exits.
    gc.set_threshold(_FIRST_COLLECTION)
    atexit.register(gc.freeze)
    from longthread.cli import main

    main(prog_name="longthread")


if __name__ == "__main__":
    run()
