"""A store that is damaged, emptied or missing: it is noticed, and `doctor --fix` saves what can be saved."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest
from click.testing import CliRunner
from filelock import FileLock
from support.daemon import cli
from support.rig import Rig

from longthread.admin.salvage.salvage import salvage
from longthread.background import backups
from longthread.cli import main
from longthread.config.home import Home
from longthread.evaluation.simulator import Reply, User
from longthread.evaluation.simulator.generate import conversation
from longthread.store.connect import open_store
from longthread.store.copies import backups_of, kept_indexes
from longthread.store.integrity import find_damage

pytestmark = pytest.mark.sqlite

PAGE = 4_096
RELEASED = Path(__file__).parents[1] / "store/released/0013.zip"


@pytest.fixture
def rig(home, project, tmp_path):
    """A folded session and a memory, in a store that nobody has open."""
    home.config_file.write_text('[search]\nmodel = ""')
    with Rig(tmp_path / "rig").move_to(home, project) as rig:
        rig.agent = rig.play(rig.client(hint="main"), conversation(1, 24, lines=200))
        rig.id, rig.whole = rig.sessions()[0].id, rig.exported()
    cli("memory", "add", "Releases are cut on Tuesdays.")
    return rig


def sql(path, query, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(query, values).fetchall()


def pages(home, table, kind="leaf"):
    return [
        page for (page,) in sql(home.database, "SELECT pageno FROM dbstat WHERE (name, pagetype) = (?, ?)", table, kind)
    ]


def overwrite(home, page, data=bytes(PAGE)):
    with home.database.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(data)


def back_up(home):
    with open_store(home) as database:
        assert backups.run_due(home, database, "") is None


def export(rig):
    done = CliRunner().invoke(main, ["export", rig.id], catch_exceptions=False)
    return list(map(json.loads, done.stdout.splitlines())), done.stderr


def output_of_failing(*arguments):
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == 1
    return done.stdout


def repair():
    assert "error    store" in output_of_failing("doctor")
    report = cli("doctor", "--fix")
    assert "ok       store" in cli("doctor")
    return report


def change_a_byte(home, ref):
    ((body,),) = sql(home.database, "SELECT body FROM messages WHERE ref = ?", ref)
    sql(home.database, "UPDATE messages SET body = ? WHERE ref = ?", body[:-4] + bytes([body[-4] ^ 1]) + body[-3:], ref)


def test_one_bad_page_costs_only_its_own_messages_until_the_agent_sends_them_again(home, project, rig):
    cli("pin", "Keep the API stable.")
    overwrite(home, pages(home, "messages")[3])
    before, complaint = export(rig)
    lost = [line for line in rig.whole if line not in before]
    assert 0 < len(lost) < 8
    assert lost[0]["ref"] in complaint

    assert f"Not readable in session {rig.id}: {lost[0]['ref']}" in repair()
    assert export(rig) == (before, complaint)
    assert "is damaged" in cli("expand", rig.id, f"m1-{lost[-1]['ref']}")
    assert find_damage(next(home.data.glob("replaced-*.db")))

    with rig.move_to(home, project):
        rig.play(rig.agent, [User("Go on."), Reply("Yes.")])
    assert "Keep the API stable." in rig.last.request.text
    after = json.dumps([line["message"].get("content") for line in export(rig)[0]])
    assert all(
        block.get("id", block.get("tool_use_id", "")) in after for line in lost for block in line["message"]["content"]
    )


@pytest.mark.parametrize("part", ["header", "branch", "index", "sessions", "projects", "folds"])
def test_damage_to_the_structure_loses_no_message_or_memory(home, rig, part):
    where = {
        "header": lambda: [1],
        "branch": lambda: pages(home, "messages", "internal"),
        "index": lambda: pages(home, "sqlite_autoindex_messages_1"),
    }
    overwrite(home, where.get(part, lambda: pages(home, part))()[0])
    repair()
    assert export(rig) == (rig.whole, "")
    assert "Tuesdays" in cli("memory", "list")


def test_a_backup_fills_the_gaps_and_brings_back_nothing_else(home, rig):
    cli("pin", "No longer wanted.")
    back_up(home)
    cli("unpin", "1")
    cli("memory", "add", "Newer than the backup.")
    change_a_byte(home, 2)
    overwrite(home, pages(home, "messages")[3])
    assert "Taken from the backup" in repair()
    assert export(rig) == (rig.whole, "")
    assert "Newer than" in cli("memory", "list")
    assert "No longer" not in cli("pin")


def test_a_changed_byte_is_never_shown_as_the_original_nor_backed_up(home, project, rig):
    change_a_byte(home, 3)
    assert "m00003" in cli("expand", rig.id, "m3", status=1)
    assert "have changed" in cli("backup", str(project / "copy.db"), status=1)
    assert export(rig)[0] == rig.whole[:2] + rig.whole[3:]
    assert "m00003." in repair()

    with rig.move_to(home, project):
        rig.play(rig.agent, [User("Go on."), Reply("Yes.")])
    assert len(added := export(rig)[0][len(rig.whole) - 1 :]) < 6  # it stays on its branch
    assert any(
        line["message"]["content"][0].get("content") == rig.whole[2]["message"]["content"][0]["content"]
        for line in added
    )


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")], ids=["missing", "emptied"])
@pytest.mark.parametrize("has_backup", [True, False])
def test_a_lost_store_is_noticed_and_its_index_is_kept(home, rig, lose, has_backup):
    cli("index")
    if has_backup:
        back_up(home)
    lose(home.database)
    assert "doctor --fix" in cli("search", "Tuesdays", status=1)
    assert "may be missing" in repair()
    assert ("Tuesdays" in cli("search", "Tuesdays")) == has_backup
    assert sql(kept_indexes(home.database)[0], "SELECT 1 FROM passages WHERE text LIKE '%Tuesdays%'")
    assert export(rig)[0] == (rig.whole if has_backup else [])


def test_commits_that_are_only_in_the_log_are_saved(home, rig, tmp_path):
    other = Home.at(tmp_path / "other")
    with open_store(home):  # so the log is not taken in
        cli("memory", "add", "Only in the log.")
        Path(f"{other.database}-wal").write_bytes(Path(f"{home.database}-wal").read_bytes())
        other.database.write_bytes(bytes(PAGE) + home.database.read_bytes()[PAGE:])
    salvage(other)
    assert ("Only in the log.",) in sql(other.database, "SELECT text FROM memories")


def test_nothing_is_replaced_under_a_running_daemon(home, rig):
    overwrite(home, 1)
    before = home.database.read_bytes()
    with FileLock(home.daemon_lock):
        assert "The daemon is running" in output_of_failing("doctor", "--fix")
    assert home.database.read_bytes() == before


@pytest.mark.parametrize("seed", range(6))
def test_a_released_store_with_any_damage_becomes_sound_and_shows_no_wrong_message(home, project, seed):
    chance = random.Random(seed)
    with ZipFile(RELEASED) as files:
        data, expected = files.read("longthread.db"), json.loads(files.read("contents.json"))["sessions"]
    home.database.write_bytes(data[: chance.randrange(len(data) // 2, len(data))] if seed % 2 else data)
    for page in chance.sample(range(1, len(data) // PAGE // 2), 6):
        overwrite(home, page, chance.choice([bytes(PAGE), chance.randbytes(PAGE)]))
    salvage(home)
    assert not find_damage(home.database)
    for session in json.loads(cli("sessions", "--all", "--json")):
        lines = CliRunner().invoke(main, ["export", session["id"]], catch_exceptions=False).stdout.splitlines()
        assert all(json.loads(line) in expected["main"] + expected["fork"] for line in lines)


def test_a_store_is_backed_up_as_it_was_before_a_migration(home):
    with ZipFile(RELEASED.with_name("0009.zip")) as files:
        files.extract("longthread.db", home.data)
    for _ in range(2):
        open_store(home).close()
    (backup,) = backups_of(home.database)
    assert sql(backup, "SELECT * FROM alembic_version") == [("0009",)]
    assert backup.stat().st_mode & 0o777 == 0o600
    assert "Restored 1 session" in cli("restore", str(backup))
