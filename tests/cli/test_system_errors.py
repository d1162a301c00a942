import errno

import pytest
from support.daemon import cli


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (
            OSError(errno.EROFS, "Read-only file system", "/data/turn.lock"),
            "/data/turn.lock: Read-only file system. Make",
        ),
        (OSError(errno.ENOSPC, "No space left on device"), "Free some space"),
        (MemoryError(), "out of memory"),
    ],
)
def test_a_refusal_by_the_system_is_explained(monkeypatch, fault, words):
    def refuse(*_, **__):
        raise fault

    monkeypatch.setattr("longthread.daemon.server.serve", refuse)
    assert words in cli("serve", status=1)
