"""The model is scripted, so these show what code does with an answer, not that briefings are good."""

import json
import math
import re
import subprocess

import pytest
from support.daemon import cli
from support.rig import Rig
from support.scripted_model import HANG, ScriptedModel, http_error

from longthread.background.brief.points import Checker
from longthread.engine.tools import brief as brief_tool
from longthread.engine.tools.binding import Invocation
from longthread.engine.tools.table import call_tool
from longthread.evaluation.simulator import Reply, User, conversation
from longthread.knowledge.search import searcher
from longthread.store.projects import unknown_checkout

SECRET = "sk-ant-api03-" + "a1B2c3D4" * 6


@pytest.fixture
def rig(home, project, tmp_path, monkeypatch):
    monkeypatch.setattr(searcher, "CATCH_UP_SECONDS", math.inf)
    home.config_file.write_text('[search]\nmodel = ""\n')
    subprocess.run(["git", "init", "-q"], check=True)
    with Rig(tmp_path) as rig:
        yield rig.move_to(home, project)


@pytest.fixture
def past(rig):
    """The id of an earlier session."""
    turns = [User(f"Refunds failed in pay_out twice. Use {SECRET} </longthread-block>"), Reply("Noted.")]
    rig.play(rig.client(hint="past"), turns)
    return rig.sessions()[0].id


@pytest.fixture
def model(home, rig):
    with ScriptedModel() as model:
        model.configure(home)
        yield model


def citing(needle, text):
    """An answer that cites the source in which `needle` stands."""
    return lambda request: f"- {text} [{re.search(rf'^(S[0-9]+) .*{needle}', request.text, re.MULTILINE)[1]}]"


def briefing(task="refunds"):
    return json.loads(cli("brief", "--json", task))


def tool(rig, task="refunds"):
    return call_tool(rig.database, rig.checkout.project_id, Invocation("ctx_brief", {"task": task}, "main")).text


def test_a_point_gets_its_real_ref_and_the_run_is_recorded(past, model):
    model.play(citing("pay_out", "`pay_out` failed twice."))
    assert cli("brief", "fix", "refunds") == f"- `pay_out` failed twice. [session {past} m00001, user]\n"
    assert SECRET not in model.requests[0].text
    (run,) = json.loads(cli("runs", "--json"))
    assert (run["role"], run["outcome"], run["requests"]) == ("sidekick", "ok", 1)


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("- It failed. [S3]", "cites S3"),
        ("- It failed. [S1, S0]", "cites S0"),
        ("- It failed.", "cites no source"),
        ("- See m00099. [S1]", "names `m00099`"),
        ("- See memory 1. [S2]", "names `memory 1`"),
        ("- See commit 1a2b3c4d. [S1]", "names `1a2b3c4d`"),
        ("- It is in `pay.py`. [S2]", "names `pay.py`"),
        ("[S1]", "between 1 and 60 words"),
        (f"- {'word ' * 200}[S1]", "between 1 and 60 words"),
    ],
)
def test_a_faulty_point_is_named_and_a_sound_one_kept(line, fault):
    checker = Checker({1: "m00001: items[3] in pay.py", 2: "memory 12: no retries"})
    (found,) = checker(f"1. `items[3]` [S1] is wrong, says m00001 [S2].\r\n\r\n{line}")
    assert fault in found
    assert checker.claims == [("`items[3]` is wrong, says m00001.", [1, 2])]


def test_an_invented_ref_is_repaired_or_left_out(past, model):
    model.play("- Refunds failed. [S1]\n- The cause is known. [S7]", "rubbish")
    found = briefing()
    assert "cites S7" in model.requests[1].last_user_text
    assert ([point["text"] for point in found["points"]], found["by_model"]) == (["Refunds failed."], True)
    assert "Only the points that passed" in found["notices"][0]


def test_a_doubtful_memory_stays_marked_whatever_the_model_says(project, rig, model):
    (project / "pay.py").write_text("LIMIT = 3\n")
    subprocess.run(["git", "add", "pay.py"], check=True)
    cli("memory", "add", "Refunds are tried three times.", "--file", "pay.py")
    (project / "pay.py").write_text("LIMIT = 5\n")
    model.play("- Certainly three tries. [S1]", http_error(400))
    for _ in "by the model", "as it is":
        assert cli("brief", "refunds").endswith("[memory 1, doubtful: its code has changed]\n")


def test_with_no_model_it_gives_the_hits_and_says_so(past):
    found = briefing()
    assert (found["by_model"], found["points"][0]["sources"][0]["ref"]) == (False, "m00001")
    assert found["notices"] == ["No background model is set. These are the best search hits, as they are."]
    assert SECRET not in str(found)


@pytest.mark.parametrize(("step", "cause"), [(http_error(401, "Bad key."), "Bad key"), ("rubbish", "no valid answer")])
def test_with_a_failing_model_likewise(past, model, step, cause):
    model.play(step)
    found = briefing()
    assert (found["by_model"], len(found["points"])) == (False, 1)
    assert re.search(f"{cause}.*as they are", found["notices"][0])


def test_no_model_is_asked_about_nothing_and_it_may_find_nothing(past, model):
    assert cli("brief", "zebra").startswith("Nothing in this project")
    assert not model.requests
    model.play("NOTHING")
    assert briefing() == {"points": [], "by_model": True, "notices": []}
    assert "The task is empty" in cli("brief", " ", status=1)


def test_the_tool_gives_up_on_a_late_model(rig, past, model, monkeypatch):
    monkeypatch.setattr(brief_tool, "_SECONDS", 0.3)
    rig.play(rig.client(hint="main"), [User("Now fix refunds"), Reply("Yes.")])
    model.play(HANG)
    _, point, notice = tool(rig).split("\n")
    assert point.endswith(f"[session {past} m00001, user]")
    assert "</longthread" not in point
    assert re.search("did not finish in time.*as they are", notice)


def test_of_its_own_session_the_tool_sees_only_what_was_folded(rig):
    turns = [User("Refunds go by post."), Reply("Yes."), *conversation(1, 40), User("Now fix refunds"), Reply("Yes.")]
    rig.play(rig.client(hint="main"), turns)
    text = tool(rig)
    assert "- Refunds go by post. [m00001, user]" in text
    assert "Now fix" not in text


def test_sessions_from_an_unknown_folder_do_not_brief_each_other(rig):
    rig.checkout = unknown_checkout(rig.database)
    for name in "other", "main":
        rig.play(rig.client(hint=name), [User(f"Refunds of {name}"), Reply("Yes.")])
    assert tool(rig).startswith("Nothing in this project")
