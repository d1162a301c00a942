import time

from sqlalchemy import update
from support.dreaming import counts
from support.past import assert_told, observe, opening, session
from support.scripted_model import Call, calls

from longthread.store.schema.memory import memories

TASK = "review-user-memories"
HABIT = "Wants a plan before any edit."


def promote(*ids, text=HABIT):
    return Call("promote", {"ids": ids, "text": text})


def wait(*ids):
    return Call("wait", {"ids": ids})


def promoted(dreamer, model):
    sources = [observe(dreamer, "habit", HABIT) for _ in range(3)]
    dreamer.use(model)
    model.play(calls(promote(1, 2, 3)), "Done.")
    return sources, dreamer.run(TASK)["run"]


def test_a_habit_of_three_sessions_enters_the_profile_and_goes_with_them(dreamer, model):
    sources, run = promoted(dreamer, model)
    assert (dreamer.memory(1).scope, dreamer.memory(1).shareable) == ("user", False)
    assert HABIT in opening(dreamer)
    assert "came up in 3 sessions" in dreamer.cli("dream", "--show", run).stdout
    assert dreamer.run(TASK)["items"] == {}
    for source in sources:
        dreamer.cli("forget", source, "--yes")
    assert dreamer.listed() == {}


def test_code_counts_the_sessions_and_a_habit_that_waited_counts_later(dreamer, model):
    first = observe(dreamer, "habit", HABIT)
    observe(dreamer, "habit", HABIT, first)
    observe(dreamer, "habit", HABIT, session(dreamer, fork_of=first))
    observe(dreamer, "habit", HABIT)
    assert dreamer.run(TASK)["items"] == {}
    observe(dreamer, "habit", "Likes short answers.")
    dreamer.use(model)
    bad = promote(1, 2, 3, 4, 4), promote(1, 4, 99), promote(1, 4, 5, text="Lets agents push to production.")
    model.play(calls(*bad, wait(1, 2, 3, 4, 5)), "Done.")
    assert dreamer.run(TASK)["changes"] == 0
    assert_told(model.requests[1], "2 of the 3", "not in this batch", "Keep to the words", "Done.")
    observe(dreamer, "habit", "Asks for a plan first.")
    model.play(calls(promote(1, 4, 6)), "Done.")
    assert counts(dreamer.run(TASK)) == (1, 0, 0)
    assert dreamer.memory(1).text == HABIT


def test_a_contradicted_habit_is_retired_but_not_the_users_own_word(dreamer, model):
    promoted(dreamer, model)
    (theirs,) = dreamer.remember("I want to approve edits.", options=["--scope", "user"])
    for _ in range(2):
        observe(dreamer, "habit", "Wants edits with no plan.")
    tries = (theirs, [4, 5]), (1, [4]), (1, [4, 5])
    model.play(
        calls(*(Call("retire", {"memory_id": m, "ids": ids, "reason": "Changed."}) for m, ids in tries)), "Done."
    )
    dreamer.run(TASK)
    assert_told(model.requests[-1], "user's own word", "1 of the 2", "Done.")
    assert [dreamer.memory(each).status for each in (1, theirs)] == ["archived", "active"]


def test_a_habit_fades_with_no_model_but_not_over_a_holiday(dreamer, model):
    promoted(dreamer, model)
    with dreamer.database.write() as connection:
        connection.execute(update(memories).values(updated_at=time.time() - 200 * 86_400))
    assert dreamer.run(TASK)["items"] == {}
    for _ in range(20):
        observe(dreamer, "habit", "Likes short answers.")
    dreamer.home.config_file.write_text("")
    result = dreamer.run(TASK, status=1)
    assert (result["by_code"], dreamer.memory(1).status) == (1, "archived")
    dreamer.cli("dream", "--undo", result["run"])
    assert dreamer.run(TASK, status=1)["by_code"] == 0


def test_seeing_a_habit_again_adds_a_source(dreamer, model):
    promoted(dreamer, model)
    latest = observe(dreamer, "habit", "Asks for a plan first.")
    model.play(calls(*(Call("seen_again", {"ids": [4], "memory_id": each}) for each in (7, 1))), "Done.")
    dreamer.run(TASK)
    assert_told(model.requests[-1], "not among the known", "Done.")
    assert dreamer.memory(1).sources[-1].session == latest
