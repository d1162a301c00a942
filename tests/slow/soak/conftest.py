import sys

import pytest

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]  # they need prlimit


@pytest.fixture(scope="session")
def forks():
    from slow.soak.process import nursery

    with nursery() as process:
        yield process
