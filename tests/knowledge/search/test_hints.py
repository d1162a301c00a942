import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from longthread.knowledge.search.hints import Match, strong_matches
from longthread.knowledge.search.sqlite.files import index_path

FACT = "The gateway throttles uploads, so `retry_delay` doubles."


@pytest.fixture
def hints(home, rig, chat):
    session = chat("a", "Why is it slow?", FACT, *(f"Run the tests again, round {n}." for n in range(20)))
    chat("b", "The walnut orchard is elsewhere.", "Ok.")
    project_id = rig.checkout.project_id

    def find(text, refs=range(99), seconds=60):
        return strong_matches(home, rig.database, project_id, session, text, refs, 3, seconds)

    return find


def test_only_strong_matches_in_the_given_refs_are_hints(hints, catch_up):
    catch_up()
    assert hints("Why did the gateway throttle us?") == hints("Now rename retry_delay") == [Match(2, "assistant", FACT)]
    assert hints("Now rename retry_delay", refs={1, 3}) == []
    for weak in "Run the tests again", "Draw a gateway on the landing page", "the walnut orchard", "ok", "":
        assert hints(weak) == []


@pytest.mark.sqlite
def test_a_missing_busy_slow_or_damaged_index_gives_none(home, rig, hints, catch_up):
    file = index_path(home, rig.checkout.project_id)
    assert hints("retry_delay") == []
    assert not file.exists()
    catch_up()
    assert hints("retry_delay")
    assert hints("retry_delay", seconds=-1) == []
    with closing(sqlite3.connect(file)) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        assert hints("retry_delay") == []
    file.write_bytes(b"garbage" * 999)
    assert hints("retry_delay") == []


def test_the_request_path_loads_no_heavy_library():
    heavy = {"numpy", "onnxruntime", "tokenizers"}
    code = f"import sys, longthread.knowledge.search.hints; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
