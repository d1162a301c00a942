import time

import pytest
from support.dreaming import NET, asked_ids, counts, deciding, tool_results
from support.scripted_model import Call, calls

from longthread.background.dreamer.default_branch import landed_tree

FACT, NEW_FACT = "`retry_delay` doubles the wait.", "`retry_delay` triples the wait."
TRIPLED, FIVEFOLD = ({"src/net.py": NET.replace("2**", f"{base}**")} for base in (3, 5))
WITHOUT = NET[NET.index("def parse_header") :]


def verdict(name, memory_id, *quotes, path="src/net.py", **more):
    evidence = [{"path": path, "quote": quote} for quote in quotes]
    return Call(name, {"id": memory_id, "evidence": evidence, "reason": "So it says.", **more})


def to_verify(dreamer, task="verify"):
    return list(map(int, dreamer.run(task, "--dry-run")["items"]))


def a_month_passes(monkeypatch):
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)


@pytest.fixture
def fact(dreamer, model):
    dreamer.use(model)
    return dreamer.remember(FACT, "`parse_header` splits at colons.")[0]


def test_a_changed_memory_is_updated_from_its_diff_and_an_undo_lasts(dreamer, repo, model, fact):
    repo.commit(TRIPLED)
    model.play(calls(verdict("update", fact, "return 3**attempt", text=NEW_FACT)), "Done.")
    result = dreamer.run("verify")
    assert asked_ids(model.requests[0]) == [fact]
    assert "-    return 2**attempt\n+    return 3**attempt" in model.requests[0].text
    assert (dreamer.memory(fact).text, dreamer.listed()[fact]["state"]) == (NEW_FACT, "anchored")
    assert "src/net.py: `return 3**attempt`" in dreamer.cli("dream", "--show", result["run"]).stdout
    dreamer.cli("dream", "--undo", result["run"])
    assert (dreamer.memory(fact).text, to_verify(dreamer)) == (FACT, [])
    repo.commit(FIVEFOLD)
    assert to_verify(dreamer) == [fact]


def test_keep_clears_the_doubt_and_unsure_does_not(dreamer, repo, model, fact):
    repo.commit({"src/net.py": NET.replace("attempt", "n").replace("line", "text")})
    model.play(calls(verdict("keep", fact, "return 2**n"), Call("unsure", {"id": fact + 1})), "Done.")
    assert counts(dreamer.run("verify")) == (2, 0, 0)
    assert [dreamer.listed()[each]["state"] for each in (fact, fact + 1)] == ["anchored", "doubtful"]
    assert to_verify(dreamer) == []


def test_removed_code_archives_its_memory_unless_it_is_pinned(dreamer, repo, model, fact):
    dreamer.cli("memory", "pin", fact + 1)
    (repo.path / "src/net.py").unlink()
    repo.commit()
    model.play(calls(verdict("archive", fact, "def retry_delay"), verdict("archive", fact + 1, "def parse_")), "Done.")
    assert counts(dreamer.run("verify", status=1)) == (1, 1, 0)
    assert [dreamer.memory(each).status for each in (fact, fact + 1)] == ["archived", "active"]


def test_a_renamed_symbol_takes_the_anchor_with_it(dreamer, repo, model, fact):
    repo.commit({"src/net.py": WITHOUT, "src/wait.py": "def back_off(n):\n    return 2**n\n"})
    update = verdict("update", fact, "def retry_delay(attempt):", text="`back_off` doubles the wait.")
    model.play(calls(update), "Done.")
    dreamer.run("verify")
    assert dreamer.listed()[fact]["files"] == ["src/wait.py"]


def test_evidence_is_checked(dreamer, repo, model, fact):
    repo.commit(TRIPLED)
    before = dreamer.memory(fact)
    bad = [
        verdict("keep", fact),
        verdict("keep", fact, "return 2**attempt"),  # it is there no more
        verdict("keep", fact, "re"),
        verdict("keep", fact, "return 3**attempt", path="other.py"),
        verdict("archive", fact),
        verdict("archive", fact, "def retry_delay(attempt):"),  # not part of the change
        verdict("archive", fact, "return 3**attempt", "made up entirely"),
        verdict("archive", fact, "return 3**attempt", reason=""),
        verdict("archive", fact + 1, "return 3**attempt"),  # outside the scope
        verdict("update", fact, "return 4**attempt", text=NEW_FACT),
        verdict("update", fact, "return 3**attempt", text=""),
    ]
    model.play(calls(*bad), "Done.")
    assert counts(dreamer.run("verify", status=1)) == (0, 1, 0)
    assert [told.split(":")[0] for told in tool_results(model.requests[1])] == ["Refused"] * len(bad)
    assert dreamer.memory(fact) == before


def test_moved_code_and_renamed_files_need_no_model(dreamer, repo, model, fact):
    repo.git("mv", "src/net.py", "src/wire.py")
    repo.commit()
    assert to_verify(dreamer) == []
    repo.commit({"src/wire.py": WITHOUT, "src/wait.py": NET.removesuffix(WITHOUT)})
    assert to_verify(dreamer) == []
    listed = dreamer.listed()
    assert [(listed[each]["state"], *listed[each]["files"]) for each in (fact, fact + 1)] == [
        ("anchored", "src/wait.py"),
        ("anchored", "src/wire.py"),
    ]
    assert not model.requests


def test_an_absence_is_rechecked_once_the_thing_has_landed(dreamer, repo, model):
    (absent,) = dreamer.remember("There is no Kafka sink.")
    repo.write({"src/out.py": "class KafkaSink: ...\n"})
    assert to_verify(dreamer) == []
    repo.commit()
    dreamer.use(model)
    model.play(calls(verdict("archive", absent, "class KafkaSink", path="src/out.py")), "Done.")
    dreamer.run("verify")
    assert dreamer.memory(absent).status == "archived"


def test_uncommitted_and_side_branch_changes_wait_until_they_land(dreamer, repo, fact):
    repo.write(TRIPLED)
    assert (dreamer.listed()[fact]["state"], to_verify(dreamer)) == ("doubtful", [])
    repo.git("switch", "-qc", "side")
    repo.commit()
    assert to_verify(dreamer) == []
    repo.git("branch", "-f", "main", "side")
    assert to_verify(dreamer) == [fact]


def test_on_a_side_branch_the_model_reads_the_default_one(dreamer, repo, model, fact):
    repo.commit(TRIPLED)
    repo.git("switch", "-qc", "side")
    repo.commit(FIVEFOLD)
    wrong = verdict("update", fact, "return 5**attempt", text="Fivefold.")
    model.play(calls(Call("read_file", {"path": "src/net.py"}), wrong), "Done.")
    dreamer.run("verify", status=1)
    read, refused = tool_results(model.requests[1])
    assert "3**attempt" in read and refused.startswith("Refused")


@pytest.mark.parametrize("committed_first", [True, False])
def test_a_memory_of_a_side_branch_is_not_judged_by_the_default_one(dreamer, repo, committed_first):
    repo.git("switch", "-qc", "side")
    (repo.commit if committed_first else repo.write)(TRIPLED)
    (fact,) = dreamer.remember(NEW_FACT)
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.commit(FIVEFOLD)
    assert to_verify(dreamer) == to_verify(dreamer, "verify-broad") == []
    repo.commit(TRIPLED)  # as by a squash, which leaves the branch unmerged
    assert to_verify(dreamer) == []
    repo.commit(FIVEFOLD)
    assert to_verify(dreamer) == [fact]


def test_a_memory_of_work_that_was_edited_before_its_commit_is_checked(dreamer, repo):
    repo.write(TRIPLED)
    (fact,) = dreamer.remember(NEW_FACT)
    repo.write(FIVEFOLD)
    assert to_verify(dreamer) == []
    repo.commit()
    assert to_verify(dreamer) == [fact]


def test_a_memory_of_abandoned_work_goes_to_the_broad_check(dreamer, repo):
    repo.write(TRIPLED)
    (fact,) = dreamer.remember(NEW_FACT)
    repo.write({"src/net.py": NET})
    assert (to_verify(dreamer), to_verify(dreamer, "verify-broad")) == ([], [fact])


def test_which_branch_is_the_default(repo):
    first = repo.git("rev-parse", "HEAD")
    repo.git("branch", "-m", "stable")
    assert landed_tree(repo.path).branch == "stable"
    repo.git("branch", "other")
    assert landed_tree(repo.path) is None
    repo.git("update-ref", "refs/remotes/origin/stable", first)
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/stable")
    repo.commit(TRIPLED)
    assert landed_tree(repo.path).branch == "stable"
    repo.git("update-ref", "refs/remotes/origin/stable", "HEAD")
    repo.git("reset", "-q", "--hard", first)
    assert landed_tree(repo.path).read("src/net.py") == TRIPLED["src/net.py"]


def test_line_ends_and_a_bom_are_no_change(dreamer, repo, fact):
    repo.commit({"src/net.py": "\ufeff" + NET.replace("\n", "\r\n")})
    assert to_verify(dreamer) == []


def test_the_broad_check_takes_the_oldest_and_comes_round_again(dreamer, model, monkeypatch):
    ids = dreamer.remember(*(f"Route {number} is limited." for number in range(45)))
    dreamer.use(model)
    model.play(deciding(lambda each: Call("unsure", {"id": each})))
    assert list(map(int, dreamer.run("verify-broad")["items"])) == ids[:40]
    assert list(map(int, dreamer.run("verify-broad")["items"])) == ids[40:]
    assert to_verify(dreamer, "verify-broad") == []
    a_month_passes(monkeypatch)
    assert set(to_verify(dreamer, "verify-broad")) == set(ids[:40])


def test_the_broad_check_corrects_what_never_held_and_not_again_after_an_undo(dreamer, model, monkeypatch):
    (wrong,) = dreamer.remember(NEW_FACT)
    dreamer.use(model)
    updates = (verdict("update", wrong, f"return {base}**attempt", text=FACT) for base in (9, 2))
    model.play(calls(*updates), "Done.")
    run = dreamer.run("verify-broad")["run"]
    assert "return 2**attempt" in model.requests[0].text
    assert tool_results(model.requests[1])[0].startswith("Refused")
    assert dreamer.memory(wrong).text == FACT
    dreamer.cli("dream", "--undo", run)
    a_month_passes(monkeypatch)
    assert to_verify(dreamer, "verify-broad") == []


def test_an_unmapped_memory_is_not_overruled_from_a_file_that_is_being_changed(dreamer, repo, model):
    repo.write(TRIPLED)
    (vague,) = dreamer.remember("Waits triple.")
    dreamer.use(model)
    model.play(calls(verdict("archive", vague, "return 2**attempt")), "Done.")
    dreamer.run("verify-broad", status=1)
    assert "under way" in tool_results(model.requests[1])[0]
