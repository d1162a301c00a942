import itertools
import re

import pytest
from sqlalchemy import update
from support.dreaming import asked_ids, counts, tool_results
from support.past import assert_told, prompt_of
from support.scripted_model import Call, calls, http_error

from longthread.background.dreamer.likeness import names_missing
from longthread.store.schema.memory import memories

TASK = "curate"


def keep(*ids):
    return Call("keep", {"ids": ids})


def keeping(request):
    return "Done." if tool_results(request) else calls(keep(*asked_ids(request)))


def merge(survivor, others, text):
    return Call("merge", {"survivor": survivor, "others": others, "text": text, "reason": "One fact."})


def archive(memory_id, survivor):
    return Call("archive", {"id": memory_id, "survivor": survivor, "reason": "It is replaced."})


def rewrite(memory_id, text):
    return Call("rewrite", {"id": memory_id, "text": text, "reason": "Clearer."})


def active(dreamer):
    return {key: each["text"] for key, each in dreamer.listed().items() if each["status"] == "active"}


def test_each_kind_of_change_is_made_shown_and_undone(dreamer, model):
    texts = ["Waits double.", "`retry_delay` doubles.", "Use Node 18.", "Use Node 22.", "Tabs, and British spelling."]
    a, b, old, new, both, vague = dreamer.remember(*texts, "so we found Fridays bad to push")
    before = active(dreamer)
    split = Call("split", {"id": both, "texts": ["Indent with tabs.", "Use British spelling."], "reason": "Two."})
    answers = merge(a, [b], "`retry_delay` doubles waits."), archive(old, new), rewrite(vague, "Never push on Fridays.")
    dreamer.use(model)
    model.play(calls(*answers, split, keep(new)), "Done.")
    assert dreamer.run(TASK, "--dry-run")["scope"] == "category rules (6 in all), 6 items"
    assert (active(dreamer), model.requests) == (before, [])

    result = dreamer.run(TASK)
    assert counts(result) == (6, 0, 0)
    assert set(active(dreamer).values()) == {
        *("`retry_delay` doubles waits.", "Use Node 22.", "Never push on Fridays."),
        *("Indent with tabs.", "Use British spelling."),
    }
    assert [anchor.symbol for anchor in dreamer.memory(a).anchors] == ["retry_delay"]
    assert f"gave way to memory {new}: It is replaced." in dreamer.cli("dream", "--show", result["run"]).stdout
    assert dreamer.run(TASK)["items"] == {}
    dreamer.cli("dream", "--undo", result["run"])
    assert active(dreamer) == before
    assert dreamer.run(TASK)["items"] == {}


def test_bad_answers_change_nothing(dreamer, model):
    a, b = dreamer.remember("The pool has 30 slots.", "Set POOL_SIZE for the pool.")
    (pinned,) = dreamer.remember("The pool is shared.")
    dreamer.cli("memory", "pin", pinned)
    (elsewhere,) = dreamer.remember("Pools are named by region.", options=["--category", "naming"])
    before = active(dreamer)
    bad = {
        "not in this batch": archive(elsewhere, a),
        "not in this batch, or": archive(a, elsewhere),
        "own survivor": archive(a, a),
        "pinned": merge(a, [pinned], "The shared pool has 30 slots."),
        "loses 30": merge(a, [b], "POOL_SIZE gives the pool 300 slots."),
        "adds MAX_POOL": rewrite(b, "Set POOL_SIZE or MAX_POOL."),
        "at least one other": merge(a, [], "The pool has 30 slots."),
    }
    dreamer.use(model)
    model.play(calls(*bad.values()), "Done.")
    assert counts(dreamer.run(TASK, status=1)) == (0, 2, 0)
    assert_told(model.requests[1], *bad)
    assert active(dreamer) == before


def test_two_memories_cannot_archive_each_other(dreamer, model):
    a, b = dreamer.remember("Use tabs.", "Indent with tabs.")
    dreamer.use(model)
    model.play(calls(archive(a, b), archive(b, a), keep(b)), "Done.")
    dreamer.run(TASK)
    assert list(active(dreamer)) == [b]


def test_a_survivor_that_the_user_edits_meanwhile_saves_the_other(dreamer, model):
    a, b = dreamer.remember("Use tabs.", "Indent with tabs.")

    def after_an_edit(request):
        with dreamer.database.write() as connection:
            connection.execute(update(memories).filter_by(id=b).values(text="Wrap at 80.", version=2))
        return calls(archive(a, b), keep(b))

    dreamer.use(model)
    model.play(after_an_edit, "Done.")
    dreamer.run(TASK)
    assert active(dreamer) == {a: "Use tabs.", b: "Wrap at 80."}


def test_a_new_memory_meets_its_settled_twin(dreamer, model):
    (old,) = dreamer.remember("Use Node 18.")
    dreamer.use(model)
    model.play(keeping)
    dreamer.run(TASK)
    (new,) = dreamer.remember("Use Node 22.")
    model.play(calls(archive(old, new)), "Done.")
    assert counts(dreamer.run(TASK)) == (1, 0, 0)
    assert list(active(dreamer)) == [new]


def test_the_cursor_rotates_retries_and_gives_up(dreamer, model):
    dreamer.remember("Use tabs.")
    dreamer.remember("The port is fixed.", options=["--category", "config"])
    strange, twin = dreamer.remember("Odd one.", "An odd twin.")
    with dreamer.database.write() as connection:
        connection.execute(update(memories).where(memories.c.id >= strange).values(category="folklore"))
    dreamer.use(model)
    model.play("No tool call.")
    assert [dreamer.run(TASK, status=1)["scope"].split()[1] for _ in range(3)] == ["rules"] * 3
    model.play(keeping)
    assert dreamer.run(TASK)["scope"].startswith("category config")
    model.play(calls(archive(twin, strange), keep(strange)), "Done.")
    assert dreamer.run(TASK)["scope"].startswith("category other")
    assert twin not in active(dreamer)
    model.play(keeping)
    assert dreamer.run(TASK)["scope"].startswith("category rules")


def test_246_memories_never_share_a_prompt_and_twins_do(dreamer, model):
    words = ["".join(letters) for letters in itertools.product("bdfgk", "aeiou", "lmnrs")][:123]
    dreamer.remember(*(f"The {word} service is slow." for word in words), *(f"Slow service: {word}." for word in words))

    def times_out_on_a_long_prompt(request):
        return http_error(504) if len(asked_ids(request)) > 60 else keeping(request)

    dreamer.use(model)
    model.play(times_out_on_a_long_prompt)
    assert counts(dreamer.run(TASK)) == (246, 0, 0)
    prompts = {prompt_of(request) for request in model.requests}
    assert max(prompt.count("emory ") for prompt in prompts) <= 60
    assert all(any(len(re.findall(rf" {word}\b", prompt)) == 2 for prompt in prompts) for word in words)


@pytest.mark.parametrize(
    ("text", "other", "missing"),
    [
        ("Wait 30 seconds, e.g. in CI.", "Wait 30s.", []),
        ("Use `uv run` with --frozen.", "Use uv run.", ["--frozen"]),
        ("See https://a.example/x.", "See https://a.example/y.", ["https://a.example/x"]),
        ("Call Pool::get.", "Pool::get is the way.", []),
    ],
)
def test_names_and_numbers_are_compared_whole(text, other, missing):
    assert names_missing(text, other) == missing
