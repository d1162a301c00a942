"""What a session is told without asking."""

import subprocess

import msgspec
import pytest

from longthread.background.worker.tally import tally_reads
from longthread.config.config import MemorySettings
from longthread.core.text import count_tokens
from longthread.evaluation.simulator import Call, Reply, Result, User, conversation
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.knowledge.memory.notes import add_note
from longthread.knowledge.search.upkeep import catch_up
from longthread.store.memories import Cause
from longthread.store.projects import register_checkout, unknown_checkout

HELLO = [User("Hello."), Reply("Hi.", reasoning="Hm.")]
FACT = "`retry_delay` doubles the wait."


@pytest.fixture
def folder(rig, tmp_path):
    folder = tmp_path / "repository"
    folder.mkdir()
    (folder / "net.py").write_text("def retry_delay(n):\n    return 2 ** n\n")
    for command in ["init", "-q"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qm", "x"]:
        subprocess.run(["git", *command], cwd=folder, check=True)
    rig.checkout = register_checkout(rig.database, folder)
    return folder


def remember(rig, *texts):
    add_memories(rig.database, rig.checkout, [Draft(text) for text in texts], Cause("user"))


def configure(rig, **settings):
    rig.config = msgspec.structs.replace(rig.config, memory=MemorySettings(**settings))
    rig.restart()


def first_view(rig, hint):
    rig.play(rig.client(hint=hint), HELLO)
    return rig.last.text


def test_a_session_opens_with_memory_and_a_new_one_waits_for_the_fold(rig, folder, dialect):
    remember(rig, FACT)
    client = rig.play(rig.client(dialect), HELLO)
    assert f"{FACT} (net.py)" in rig.last.text
    view = rig.last.request.digests
    remember(rig, "Releases are cut on Tuesdays.")
    rig.restart()
    rig.play(client, [User("More."), Reply("Yes.")])
    assert rig.last.request.digests[: len(view)] == view
    assert "Tuesdays" not in rig.last.text
    rig.play(client, conversation(1, 30))
    assert rig.last.text.count(FACT) == rig.last.text.count("Tuesdays") == 1
    assert "longthread-memory" not in str(rig.exported())
    assert not rig.provider.refusals


def test_a_memory_whose_code_has_changed_is_shown_as_doubtful(rig, folder):
    remember(rig, FACT)
    (folder / "net.py").write_text("def retry_delay(n):\n    return 5\n")
    assert f"{FACT} (DOUBTFUL" in first_view(rig, "a")


def test_the_opening_keeps_to_its_budget_and_has_every_part(rig, folder):
    remember(rig, *(f"Customer number {number} wants invoices in blue." for number in range(200)))
    add_note(rig.database, rig.checkout, "Ask about the logo.")
    add_note(rig.database, rig.checkout, "Drop the shim.", condition="version 3 is out")
    (folder / "ARCHITECTURE.md").write_bytes(b"\xef\xbb\xbf# Layers\r\n\r\n" + b"The core knows no I/O.\r\n" * 500)
    reads = [[Reply(calls=(Call("read", {"path": "net.py"}, f"r{n}"),)), Result(f"r{n}", "text")] for n in range(2)]
    rig.play(rig.client(hint="earlier"), [User("Look."), *reads[0], *reads[1], Reply("Seen.")])
    for _ in range(2):
        tally_reads(rig.database, rig.sessions()[0])
    configure(rig, opening_tokens=700)
    opening = first_view(rig, "a").partition("Hello.")[2]
    assert 500 < count_tokens(opening) <= 700
    for part in "Ask about the logo.", "in blue", "read most:\n- net.py", "the rest:\n# Layers\nThe core":
        assert part in opening
    assert "shim" not in opening

    configure(rig, opening=False, architecture=False, most_read_files=False)
    assert "longthread" not in first_view(rig, "b")


def test_notes_outside_the_repository_are_not_followed(rig, folder, tmp_path):
    (tmp_path / "private").write_text("not for the model")
    (folder / "ARCHITECTURE.md").symlink_to(tmp_path / "private")
    assert "not for the model" not in first_view(rig, "a")


def test_an_unknown_folder_gets_no_memory(rig, folder):
    remember(rig, FACT)
    rig.checkout = unknown_checkout(rig.database)
    rig.play(rig.client(), [User("What does `retry_delay` do?"), Reply("No idea.")])
    assert "doubles" not in rig.last.text


@pytest.mark.parametrize("hints", [True, False])
def test_a_memory_that_bears_on_a_message_is_hinted_once(rig, folder, hints):
    configure(rig, hints=hints)
    client = rig.play(rig.client(), HELLO)
    remember(rig, "Releases are cut on Tuesdays from staging.", "The logo is blue.")
    rig.play(client, [User("Can we release from staging today?"), Reply("Hm.")] * 2)
    assert rig.last.text.count("Tuesdays") == hints
    assert "logo" not in rig.last.text


def test_a_hint_draws_on_the_folded_past_of_its_own_branch_only(rig, folder):
    def found(output):
        call = Call("bash", {"command": "make"}, output[-4:])
        return [User("Build."), Reply(calls=(call,)), Result(call.id, output), Reply("Built.")]

    rig.home.config_file.write_text('[search]\nmodel = ""\n')
    client = rig.play(rig.client(), HELLO)
    rig.play(client.fork(), found("QUOTA_CEILING is 1111"))
    rig.play(client, [*found("QUOTA_CEILING is 2222"), *conversation(1, 30)])
    assert "2222" not in rig.last.text
    catch_up(rig.home, rig.database, rig.checkout.project_id, 60)
    rig.play(client, [User("What was QUOTA_CEILING again?"), Reply("Hm.")])
    assert "(tool, folded): QUOTA_CEILING is 2222" in rig.last.text
    assert "is 1111" not in rig.last.text


@pytest.mark.parametrize(("gap", "on", "said"), [(600, True, None), (3 * 86_400, True, "3 days"), (9e5, False, None)])
def test_a_long_gap_is_mentioned(rig, gap, on, said):
    configure(rig, time_gaps=on)
    client = rig.play(rig.client(), HELLO)
    rig.now += gap
    rig.play(client, [User("Back."), Reply("Hi.")])
    assert f"{said} have passed" in rig.last.text if said else "have passed" not in rig.last.text


@pytest.mark.parametrize(("target", "is_sent"), [(".env", False), (".git/description", False), ("net.py", True)])
def test_a_link_is_followed_only_to_a_tracked_file(rig, folder, target, is_sent):
    (folder / target).write_text("REGION is north")
    (folder / "ARCHITECTURE.md").symlink_to(target)
    assert ("REGION" in first_view(rig, "a")) == is_sent
