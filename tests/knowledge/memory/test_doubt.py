"""Doubt follows what a memory claims, and a confirmation vouches for what was shown."""

import json
import shutil

import pytest
from msgspec.structs import replace

from longthread.errors import UserError
from longthread.knowledge.history.opening_context import memory_entry
from longthread.knowledge.memory import editing
from longthread.knowledge.memory.changes import commit
from longthread.knowledge.memory.standing import active_memories, standings
from longthread.store.memories import Anchor, Cause

FACT = "`retry_delay` doubles the wait."
DELAY = "def retry_delay(attempt):\n    return 2**attempt\n"
FILES = {
    "pool.py": "import yarl\nCAP = 45\n\ndef dial(host):\n    log(host)\n    return open(host, timeout=20, tries=4)\n\n"
    "def pause(n):\n    return min(n, CAP)\n\nclass Pool(Base):\n    def take(self):\n        return 1\n",
    "ports.py": "PORTS = (80, 443)\nCODES = [502]\n",
    "app.yml": "web:\n  port: 8080\n  workers: 2\ndb:\n  port: 5432\n",
    "package.json": '{"scripts": {"lint": "eslint ."}, "dependencies": {"zod": "3"}}\n',
    "gen/api.ts": "export const version = 1\n",
    "ship.sh": "#!/bin/sh\nset -e\nrsync -a out/ host:\n",
    "README.md": "Notes.\n",
    "dist/pool.py": "def pause(n): ...\n",
}


def edited(path, old, new):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new)}


# A memory, an edit that leaves it true, and one that makes it false. None removes a file.
CLAIMS = [
    ("Don't touch gen/api.ts; it is generated.", edited("gen/api.ts", "version", "v"), {"gen/api.ts": None}),
    ("Put new clients in `gen/`.", {"gen/b.ts": "let b\n"}, {"gen": None}),
    ("Always connect through `dial`.", edited("pool.py", "log(host)", "pass"), edited("pool.py", "dial", "call")),
    ("`dial` times out after 20 seconds.", edited("pool.py", "=4", "=5"), edited("pool.py", "=20", "=20 * 3")),
    ("`dial` makes four tries.", edited("pool.py", "=20", "=9"), edited("pool.py", "=4", "=40")),
    ("`dial` logs the host, and waits 20 s.", edited("pool.py", "45", "9"), edited("pool.py", "log(host)", "pass")),
    ("`pause` waits 45 seconds at most.", edited("pool.py", "=20", "=9"), edited("pool.py", "45", "60")),
    ("`PORTS` is 80 and 443.", edited("ports.py", "443", "443,"), edited("ports.py", "443", "443, 8080")),
    ("`CODES` is 502.", edited("ports.py", "443", "444"), edited("ports.py", "502", "502, 503")),
    ("The web port is 8080, in app.yml.", edited("app.yml", "5432", "1"), edited("app.yml", "8080", "80  # was 8080")),
    ("`Pool` derives from `Base`.", edited("pool.py", "return 1", "return 2"), edited("pool.py", "(Base)", "")),
    ("ship.sh deploys with rsync.", edited("ship.sh", "-e", "-eu"), edited("ship.sh", "rsync -a", "scp -r")),
    ("URLs are parsed by `yarl`.", edited("pool.py", "45", "9"), edited("pool.py", "import yarl", "# no yarl")),
    ("We use zod for validation.", edited("package.json", '"3"', '"4"'), edited("package.json", "zod", "yup")),
    ("We are on Zod 3.", edited("package.json", '"3"', '"^3.4.1"'), edited("package.json", '"3"', '"4.3"')),
    ("`retry_delay` doubles and has no cap.", {"b.py": "cap = 1\n"}, {"src/net.py": DELAY.replace("2", "3")}),
    ("`pause` is quick.", {"dist/pool.py": "def pause(): ...\n"}, edited("pool.py", "min(", "max(")),
    ("Run `npm run lint` first.", edited("package.json", "eslint", "biome"), edited("package.json", '"lint"', '"x"')),
    ("`retry_delay` lives in src/net.py.", {"src/net.py": "def retry_delay(): ..."}, {"src/net.py": "", "b.py": DELAY}),
    (FACT, {"src/net.py": "", "b.py": DELAY}, {"src/net.py": "", "b.py": DELAY.replace("2", "3")}),
    ("There is no Kafka sink.", {"README.md": "Kafka?", "b.py": "# Kafka sink\n"}, {"b.py": "class KafkaOut: ...\n"}),
    ("We don't use redis or celery.", {"b.py": "redistribute = 1\n"}, {"b.py": "import celery\n"}),
    ("There's no `tox.ini` here.", {"b.py": "tox = ini\n"}, {"tox.ini": "[tox]\n"}),
    ("`dial` has no retry logic.", {"b.py": "retries = 1\n"}, edited("pool.py", "tries", "max_retries")),
    ("Windows is not supported.", {"b.py": "x = 1\n"}, {"os_windows.py": "x = 1\n"}),
    ("等待时间由pool.py的dial()决定", edited("pool.py", "45", "9"), edited("pool.py", "=20", "=9")),
]


@pytest.mark.parametrize(("text", "harmless", "harmful"), CLAIMS, ids=range(len(CLAIMS)))
def test_doubt_follows_the_claim(repo, memory, database, checkout, text, harmless, harmful):
    repo.commit(FILES)
    memory("add", text)
    for change, state in ((harmless, "anchored"), (harmful, "doubtful")):
        repo.git("reset", "--hard")
        repo.git("clean", "-fd")
        for path in (path for path, content in change.items() if content is None):
            repo.git("rm", "-r", path)
        repo.write({path: content for path, content in change.items() if content is not None})
        (found,) = standings(checkout, active_memories(database, checkout))
        assert (found.state, found.unchecked) == (state, ""), found.memory.anchors


def test_a_namesake_that_was_there_before_is_no_move(repo, memory):
    memory("add", FACT)
    repo.commit({"old.py": DELAY})
    memory("confirm", 1)
    repo.commit({"src/net.py": ""})
    assert memory.state() == ("doubtful", "src/net.py")


def test_a_file_that_was_moved_without_git_is_followed(repo, memory):
    memory("add", "src/net.py is slow.")
    (repo.path / "src/net.py").rename(repo.path / "wire.py")
    assert memory.state() == ("anchored", "wire.py")


@pytest.mark.parametrize(("text", "padding"), [(FACT, 0), ("src/net.py backs off.", 3_000)])
def test_an_anchor_of_an_earlier_release_keeps_its_state(repo, memory, database, checkout, text, padding):
    repo.commit({"src/net.py": DELAY + "x = 10\n" * padding})
    memory("add", text)
    (stored,) = active_memories(database, checkout)
    old = [Anchor(a.path, a.symbol, a.digest, a.file_digest, a.commit, a.text) for a in stored.anchors]
    with database.write() as connection:
        commit(connection, replace(stored, anchors=tuple(old)), Cause("user"))
    repo.replace("src/net.py", "2**attempt", "2 ** attempt  # seconds")
    assert memory.state()[0] == "anchored"
    repo.replace("src/net.py", "2 **", "3 **")
    assert "-    return 2**attempt\n+    return 3 ** attempt" in memory("show", 1)


def test_list_filters_by_state_and_says_what_is_not_checked(repo, memory):
    memory("add", "--stdin", stdin=f"{FACT}\n`parse_header` splits.\nShip on Fridays.")
    repo.replace("src/net.py", "2**", "3**")
    assert [each["id"] for each in memory.all("--state", "doubtful")] == [1]
    assert [each["checked"] for each in memory.all("--state", "anchored", "--state", "unmapped")] == [True, False]
    assert "unmapped, not checked" in memory("list", "--state", "unmapped")
    assert memory("list", "--state", "independent") == "No memory is independent.\n"
    assert "+    return 3**attempt" in json.loads(memory("show", 1, "--json"))["diff"]


def test_a_confirmation_vouches_only_for_what_was_shown(repo, memory):
    memory("add", FACT)
    repo.replace("src/net.py", "2**attempt", "1 << attempt")
    memory("show", 1)
    repo.replace("src/net.py", "1 << attempt", "5")
    assert "+    return 5" in memory("confirm", 1, status=1)
    assert memory.state()[0] == "doubtful"
    assert memory("confirm", 1) == "Confirmed memory 1.\n"


def test_a_confirmation_holds_wherever_the_code_is_one_that_was_vouched_for(repo, memory, monkeypatch):
    memory("add", FACT)
    repo.git("worktree", "add", "../other")
    repo.replace("src/net.py", "2**attempt", "1 << attempt")
    assert "+    return 1 << attempt" in memory("confirm", 1)
    monkeypatch.chdir("../other")
    for body, state in (("2**attempt", "anchored"), ("1<<attempt", "anchored"), ("5", "doubtful")):
        (repo.path / "../other/src/net.py").write_text(DELAY.replace("2**attempt", body))
        assert memory.state()[0] == state


def test_an_absence_is_not_vouched_for_while_the_thing_is_there(repo, memory):
    repo.commit({"kafka_sink.py": ""})
    memory("add", "There is no Kafka sink.")
    assert memory.state() == ("unmapped",)


def test_a_confirmed_absence_is_still_watched(repo, memory):
    memory("add", "There is no Kafka sink.")
    repo.commit({"a.py": "kafka_is_planned = True\n"})
    assert "Kafka has appeared in a.py" in memory("confirm", 1)
    assert memory.state() == ("anchored",)
    repo.commit({"b.py": "class KafkaSink: ...\n"})
    assert memory.state() == ("doubtful",)


def test_an_export_keeps_what_each_memory_rests_on(repo, memory, new_repo, tmp_path, monkeypatch):
    repo.commit(FILES)
    texts = ["Never edit gen/api.ts.", "There is no Kafka sink.", "The web port is 8080, in app.yml.", "Use `gen/`."]
    memory("add", "--stdin", stdin="\n".join(texts))
    exported = memory("export")
    other = new_repo(tmp_path / "other").commit(FILES | {"gen/api.ts": "1", "kafka.py": "", "app.yml": "port: 8080"})
    monkeypatch.chdir(other.path)
    memory("import", "-", stdin=exported)
    states = {each["text"]: each["state"] for each in memory.all()}
    assert [states[text] for text in texts] == ["anchored", "doubtful", "anchored", "anchored"]


@pytest.mark.parametrize("recreated", [False, True])
def test_a_missing_folder_is_named_and_costs_no_anchor(repo, memory, database, checkout, tmp_path, recreated):
    memory("add", FACT)
    (stored,) = active_memories(database, checkout)
    shutil.move(repo.path, tmp_path / "elsewhere")
    if recreated:
        repo.path.mkdir()
    (found,) = standings(checkout, [stored])
    assert not found.doubts and f"not checked: the project's folder {repo.path} has moved" in memory_entry(found)
    with pytest.raises(UserError, match="has moved or is missing"):
        editing.confirm(database, checkout, stored, Cause("user"))
    assert active_memories(database, checkout) == [stored]


def test_an_absence_that_there_was_no_time_to_check_says_so(repo, memory, database, checkout):
    memory("add", "There is no Kafka sink.")
    (found,) = standings(checkout, active_memories(database, checkout), patience=0)
    assert "not checked: there was no time" in memory_entry(found)
