import base64
import hashlib

import pytest
from agents.importing.reading import read, turns, write

from longthread.agents import readers as transcripts
from longthread.agents.importing.finding import find_transcripts
from longthread.evaluation.simulator import PIXEL, Reply, User

TITLE = {"type": "title", "pad": " "}
HEADER = {"type": "session", "id": "s", "cwd": "/project"}


def message(role, **fields):
    return {"type": "message", "message": {"role": role, **fields}}


@pytest.mark.parametrize(
    ("entries", "agent"),
    [
        ([TITLE, HEADER], "omp"),
        ([HEADER, {"type": "model_change", "model": "anthropic/claude"}], "omp"),
        ([HEADER, {"type": "model_change", "provider": "anthropic", "modelId": "claude"}], "pi"),
    ],
)
def test_its_files_are_told_from_those_of_pi(tmp_path, entries, agent):
    assert [source.agent for source in transcripts.sources_at(write(tmp_path / "s.jsonl", *entries))] == [agent]


@pytest.mark.parametrize(
    ("folder", "variables"),
    [
        (".omp/profiles/work/agent", {}),
        (".other/agent", {"PI_CONFIG_DIR": ".other"}),
        ("data/omp", {"XDG_DATA_HOME": "~/data"}),
        ("data/omp/profiles/work", {"XDG_DATA_HOME": "~/data"}),
    ],
)
def test_profiles_and_moved_folders_are_found(user_home, monkeypatch, folder, variables):
    path = write(user_home / folder / "sessions/-project/s.jsonl", TITLE, HEADER)
    for variable in variables.items():
        monkeypatch.setenv(*variable)
    assert [source.path for source in find_transcripts((), ["omp"]).sources] == [path]


def test_a_large_image_comes_from_its_blob(tmp_path):
    picture = base64.b64decode(PIXEL.data)
    (blob := tmp_path / "blobs" / hashlib.sha256(picture).hexdigest()).parent.mkdir()
    blob.write_bytes(picture)
    content = [{"type": "text", "text": "See?"}, {"type": "image", "data": f"blob:sha256:{blob.name}"}]
    path = write(tmp_path / "sessions/-project/s.jsonl", TITLE, HEADER, message("user", content=content))
    assert turns(path) == [User("See?", (PIXEL,))]

    blob.unlink()
    assert turns(path) == [User("See?")]
    assert [(line, blob.name in reason) for line, reason in read(path).problems] == [(3, True)]


def test_its_own_kinds_of_message_are_read(tmp_path):
    files = [{"path": "a.png", "image": {"type": "image", "data": PIXEL.data}}, {"path": "a.py", "content": "x = 1"}]
    path = write(
        tmp_path / "s.jsonl",
        TITLE,
        HEADER,
        message("fileMention", files=files),
        message("pythonExecution", code="1 + 1", output="2"),
        message("pythonExecution", code="secret", excludeFromContext=True),
        message("developer", content="Two tasks are open."),
        message("assistant", content="Noted."),
    )
    assert turns(path) == [
        User('<file path="a.py">\nx = 1\n</file>'),
        User('<file path="a.png">\n\n</file>', (PIXEL,)),
        User(">>> 1 + 1\n2"),
        User("Two tasks are open."),
        Reply("Noted."),
    ]
