"""What holds for every task, shown with the simplest."""

import json
import subprocess
import sys
import threading
from functools import partial

import pytest
from support.dreaming import asked_ids, counts, deciding, tool_results
from support.scripted_model import HANG, Call, calls, cut, http_error

from longthread.background.dreamer.table import TASKS, Entry
from longthread.background.dreamer.task import Item, Task
from longthread.store import dreams
from longthread.store.purge import purge_project

TASK = "classify-memories"
FACTS = [f"Route {number} is limited." for number in range(6)]


def classify(memory_id):
    labels = {"importance": 5, "scope": "project", "shareable": True}
    return Call("classify", {"id": memory_id, **labels, "reason": "It is vital."})


def labelled(dreamer):
    return {each["id"] for each in dreamer.listed().values() if each["importance"] == 5}


def outcome(dreamer):
    return next(each["outcome"] for each in json.loads(dreamer.cli("dream", "--json").stdout) if each["task"] == TASK)


@pytest.mark.parametrize("task", TASKS)
def test_with_nothing_to_do_no_model_is_called(dreamer, model, task):
    dreamer.use(model)
    if not dreamer.run(task, "--dry-run")["items"]:
        assert counts(dreamer.run(task)) == (0, 0, 0)
    assert not model.requests


def test_a_dry_run_lists_the_items_and_does_nothing(dreamer, model):
    dreamer.remember("Mind the \x1b[2J gap.")
    dreamer.use(model)
    assert "1  Mind the \\x1b[2J gap." in dreamer.cli("dream", TASK, "--dry-run").stdout
    assert (model.requests, outcome(dreamer)) == ([], "")


def test_without_a_model_the_items_are_left(dreamer):
    dreamer.remember(*FACTS)
    output = dreamer.cli("dream", TASK, status=1).output
    assert "0 done, 0 failed, 6 left" in output
    assert "Set model under [background]" in output


@pytest.mark.parametrize("answer", ["<branch><memory id='1'/></branch>", "", http_error(500), http_error(401), HANG])
def test_no_answer_is_no_result(dreamer, model, answer):
    dreamer.remember(*FACTS)
    dreamer.use(model, idle_timeout=0.2)
    model.play(answer)
    assert counts(dreamer.run("map-memories", status=1)) == (0, 6, 0)
    assert {each["state"] for each in dreamer.listed().values()} == {"unmapped"}
    assert len(model.requests) <= 12
    assert json.loads(dreamer.cli("runs", "--json").stdout)[0]["outcome"] != "ok"


def test_a_fallback_that_cannot_run_is_not_announced(dreamer, model):
    dreamer.remember(*FACTS)
    dreamer.use(model, fallbacks=["anthropic:other"])
    model.play("Rubbish.")
    assert "Falling back" not in dreamer.cli("dream", TASK, status=1).output


def test_what_was_valid_is_kept_and_only_the_rest_is_asked_again(dreamer, model):
    first, *rest = dreamer.remember(*FACTS[:3])
    dreamer.use(model)
    model.play(calls(classify(first)), *[cut("Half an answer.")] * 3, deciding(classify))
    assert counts(dreamer.run(TASK)) == (3, 0, 0)
    assert {each for request in model.requests[4:] for each in asked_ids(request)} == set(rest)


def test_a_model_that_stops_early_is_told_what_is_left(dreamer, model):
    first, second = dreamer.remember(*FACTS[:2])
    dreamer.use(model)
    model.play(calls(classify(first)), "Done.", calls(classify(second)), "Done.")
    assert counts(dreamer.run(TASK)) == (2, 0, 0)
    assert f"{second} has no decision" in model.requests[2].text


def test_at_the_daily_cap_items_are_left_and_not_blamed(dreamer, model):
    dreamer.remember(*FACTS)
    dreamer.use(model, daily_tokens=10)
    result = dreamer.run(TASK, status=1)
    assert (counts(result), "daily_tokens" in result["cause"]) == ((0, 0, 6), True)


def test_an_edit_made_meanwhile_wins(dreamer, model):
    (edited,) = dreamer.remember(FACTS[0])
    dreamer.use(model)

    def edit_first(request):
        subprocess.run([sys.executable, "-m", "longthread", "memory", "edit", str(edited), "Mine."], check=True)
        return calls(classify(edited))

    model.play(edit_first, "Done.")
    assert dreamer.run(TASK)["changes"] == 0
    assert "edited meanwhile" in tool_results(model.requests[1])[0]
    assert (dreamer.memory(edited).text, labelled(dreamer)) == ("Mine.", set())
    assert dreamer.run(TASK, "--dry-run")["items"] == {str(edited): "Mine."}


def test_a_run_is_shown_undone_and_not_repeated(dreamer, model):
    first, second = dreamer.remember(*FACTS[:2])
    dreamer.use(model)
    model.play(deciding(classify))
    run = dreamer.run(TASK)["run"]
    assert run in outcome(dreamer)
    assert f"memory {first}: importance 3 -> 5 (It is vital." in dreamer.cli("dream", "--show", run).stdout
    dreamer.cli("memory", "edit", second, "--importance", "1")
    assert "later change" in dreamer.cli("dream", "--undo", run, status=1).output
    assert [dreamer.memory(each).importance for each in (first, second)] == [3, 1]
    assert dreamer.run(TASK)["items"] == {}
    assert "No run" in dreamer.cli("dream", "--undo", "nonsense", status=1).output


class Stamping(Task):
    """Its changes are not to memories."""

    taken_back = None

    def items(self):
        return [Item("a", None), Item("b", None)]

    def settle(self, items):
        for item in items:
            with self.decide(item.key) as decision:
                decision.record(f"stamped {item.key}", "It was due.", way_back=item.key)

    def undo(self, connection, way_back):
        self.taken_back.append(way_back)
        return True

    describe = tools = None


def test_other_changes_are_undone_by_their_task_once_and_forgotten_with_the_project(dreamer, monkeypatch):
    monkeypatch.setitem(TASKS, "stamp", Entry(Stamping, "0 0 * * *"))
    monkeypatch.setattr(Stamping, "taken_back", [])
    run = dreamer.run("stamp")["run"]
    for _ in range(2):
        assert "undone  d1: stamped a (It was due.)" in dreamer.cli("dream", "--undo", run).stdout
    assert Stamping.taken_back == ["b", "a"]
    of_project = dreamer.database, dreamer.checkout.project_id
    purge_project(*of_project)
    assert not (dreams.changes_of(*of_project, run) or dreams.marks_of(*of_project, "stamp"))
    assert dreams.task_state(*of_project, "stamp") == dreams.TaskState()


def test_kill_9_loses_no_decision_and_frees_the_lease(dreamer, model):
    ids = dreamer.remember(*FACTS)
    dreamer.use(model)
    waiting = threading.Event()
    model.play(calls(*map(classify, ids[:2])), calls(classify(ids[2])), lambda request: (waiting.set(), HANG)[1])
    with subprocess.Popen([sys.executable, "-m", "longthread", "dream", TASK]) as process:
        try:
            assert waiting.wait(120)
            assert "at work" in dreamer.cli("dream", "verify", status=1).output
            assert outcome(dreamer).startswith("at work")
        finally:
            process.kill()
    assert labelled(dreamer) == set(ids[:3])
    assert outcome(dreamer).startswith("unfinished")
    model.play(deciding(classify))
    assert set(map(int, dreamer.run(TASK)["items"])) == set(ids[3:])


KILLED_BEFORE_A_MARK = """
import os, signal, sys
from longthread.cli import main
from longthread.store import dreams

def save_mark(*arguments, save=dreams.save_mark, saved=[]):
    if len(saved) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    saved.append(save(*arguments))

dreams.save_mark = save_mark
main(["dream", "map-memories"])
"""


def test_kill_9_inside_a_decision_leaves_no_half_of_it(dreamer, repo):
    dreamer.remember(*(f"`limit_{number}` is low." for number in range(5)))
    repo.commit({"limits.py": "".join(f"limit_{number} = 1\n" for number in range(5))})
    assert subprocess.run([sys.executable, "-c", KILLED_BEFORE_A_MARK]).returncode == -9
    assert [each["state"] for each in dreamer.listed().values()].count("anchored") == 2
    assert counts(dreamer.run("map-memories")) == (3, 0, 0)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (f"[background.tasks.{TASK}]\ntimeout = 239", "a batch needs 240 s"),
        ("[background.dreamer]\nbatch_floor = 5000", "a batch needs 5000 s"),
        (f'[background.tasks.{TASK}]\nschedule = "at night"', "Write cron"),
        (f'[background.tasks.{TASK}]\nschedule = ""', "Write cron"),
        (f'[background.tasks.{TASK}]\nschedule = "0 0 31 2 *"', "Write cron"),
        ("[background.tasks.verfy]\nenabled = false", "no task 'verfy'"),
    ],
)
def test_a_bad_setting_is_named(dreamer, table, words):
    dreamer.home.config_file.write_text(table)
    fails = partial(dreamer.cli, "dream", status=1)
    assert words in fails(TASK).output
    assert fails().output.startswith("Error")


def test_an_unknown_task_is_named(dreamer):
    assert "Choose from map-memories" in dreamer.cli("dream", "nap", status=1).output
