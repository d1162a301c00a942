"""What waits for the disk, and what must not."""

import os
from dataclasses import replace

import pytest
from support.daemon import cli
from support.rig import Rig

from longthread.core.agents.headers import Caller, Purpose
from longthread.evaluation.simulator import User, conversation
from longthread.store import sqlite

pytestmark = pytest.mark.sqlite


@pytest.fixture
def rig(home, project, tmp_path):
    with Rig(tmp_path / "rig").move_to(home, project) as rig:
        yield rig


@pytest.fixture
def flushed(rig, monkeypatch):
    """What the store's log held at each flush."""
    logs, flush = [], sqlite.flush
    monkeypatch.setattr(sqlite, "flush", lambda path: (flush(path), logs.append(path.read_bytes())))
    return logs


def test_no_request_waits_but_the_one_that_compacts(rig, flushed):
    client = rig.play(rig.client(hint="main"), conversation(1, 40))
    assert rig.causes()
    assert not flushed
    replace(client, target=rig.transport("anthropic", Caller("main", purpose=Purpose.COMPACTION))).send(User("Sum up."))
    assert flushed[-1] == rig.database.path.with_name("longthread.db-wal").read_bytes()


@pytest.mark.parametrize("command", [("memory", "add"), ("note", "add"), ("pin",)])
def test_the_only_copy_is_on_disk_before_it_is_confirmed(rig, flushed, command):
    rig.client().send(User("Hello."))
    cli(*command, text := f"Keep {os.getpid()} safe.")
    assert text.encode() in flushed[-1]
