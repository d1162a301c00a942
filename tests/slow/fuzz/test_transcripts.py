"""A spoiled transcript gives a result or a clear error, and what is read from it can be sent and imported."""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from slow.fuzz.mutation import fuzzed, spoiled_bytes, spoiled_json

from longthread.agents import readers as transcripts
from longthread.agents.importing.messages import write_messages
from longthread.agents.transcripts.transcript import LATEST_TIME, with_safe_ids
from longthread.core.dialects import DIALECTS
from longthread.errors import UserError
from longthread.evaluation.simulator import Client, Reply, Result

FIXTURES = Path(__file__).parents[2] / "agents" / "importing" / "fixtures"
each_file = pytest.mark.parametrize(
    "fixture", sorted(FIXTURES.rglob("*.jsonl")), ids=lambda path: f"{path.parent.name}-{path.stem[-4:]}"
)

TABLES = {"opencode": ["session", "message", "part"], "opencode-2": ["session_v2", "session_message"]}
each_database = pytest.mark.parametrize("version", TABLES)


def read(name, content):
    with TemporaryDirectory() as folder, suppress(UserError):
        (path := Path(folder, name)).write_bytes(content)
        for source in transcripts.sources_at(path):
            assert all(isinstance(text, str) for text in (source.id, source.directory, source.version))
            check(transcripts.read(source))


def check(transcript):
    assert all(0 <= time <= LATEST_TIME for time, _ in transcript.events)
    turns = [turn for _, turn in with_safe_ids(transcript.events)]
    calls = [call.id for turn in turns if isinstance(turn, Reply) for call in turn.calls]
    assert sorted(set(calls)) == sorted(turn.call_id for turn in turns if isinstance(turn, Result))
    if turns:
        json.loads(Client(transcript.dialect, "", turns=turns).body())
    for item in write_messages(transcript):
        DIALECTS[transcript.dialect].read(item.message)


def opencode(version):
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.executescript((FIXTURES / version / "opencode.sql").read_text())
    return closing(database)


@each_file
@fuzzed
@given(st.data())
def test_entries_of_the_wrong_shape(fixture, data):
    entries = data.draw(spoiled_json([json.loads(line) for line in fixture.read_bytes().splitlines()], most=80))
    read(fixture.name, "\n".join(map(json.dumps, entries)).encode())


@each_file
@fuzzed
@given(st.sampled_from([bytes, zstandard.compress, lambda text: text.decode().encode("utf-16")]), st.data())
def test_spoiled_bytes(fixture, encode, data):
    read(fixture.name, data.draw(spoiled_bytes(encode(fixture.read_bytes()))))


@each_database
@fuzzed
@given(st.data())
def test_rows_of_the_wrong_shape(version, data):
    cells = st.sampled_from([None, 0, 1.5, b"\xff", "", "\0", '{"messageID": {}}'])
    with opencode(version) as database:
        for table in TABLES[version][1:]:
            rows = {row: json.loads(text) for row, text in database.execute(f"SELECT rowid, data FROM {table}")}
            for row, value in data.draw(spoiled_json(rows, most=30)).items():
                database.execute(f"UPDATE {table} SET data = ? WHERE rowid = ?", [json.dumps(value), row])
        table = data.draw(st.sampled_from(TABLES[version]))
        column = data.draw(st.sampled_from([row[1] for row in database.execute(f"PRAGMA table_info({table})")]))
        with suppress(sqlite3.IntegrityError):
            database.execute(f'UPDATE {table} SET "{column}" = ? WHERE rowid = 1', [data.draw(cells)])
        read("opencode.db", database.serialize())


@each_database
@fuzzed
@given(st.randoms(use_true_random=True))
def test_a_damaged_database(version, dice):
    with opencode(version) as database:
        content = bytearray(database.serialize())
    for at in dice.choices([at for at, byte in enumerate(content) if byte], k=dice.choice((1, 5, 40))):
        content[at] = dice.randrange(256)
    read("opencode.db", content)
