from support.dreaming import counts, deciding, tool_results
from support.scripted_model import Call, calls

TASK = "classify-memories"


def classify(memory_id, **labels):
    usual = {"importance": 5, "scope": "project", "shareable": True, "reason": "It matters."}
    return Call("classify", {"id": memory_id, **usual, **labels})


def labels(memory):
    return memory.importance, memory.scope, memory.shareable


def test_labels_are_set_once(dreamer, model):
    rule, habit = dreamer.remember("Never push on Fridays.", "I read answers best in Dutch.")
    dreamer.use(model)
    model.play(calls(classify(rule), classify(habit, importance=2, scope="user")), "Done.")
    assert counts(dreamer.run(TASK)) == (2, 0, 0)
    assert labels(dreamer.memory(rule)) == (5, "project", True)
    assert labels(dreamer.memory(habit)) == (2, "user", False)
    assert dreamer.run(TASK)["items"] == {}
    assert len(model.requests) == 2


def test_a_reworded_memory_is_labelled_again(dreamer, model):
    first, _ = dreamer.remember("Never push on Fridays.", "Releases are monthly.")
    dreamer.use(model)
    model.play(deciding(classify))
    dreamer.run(TASK)
    dreamer.cli("memory", "edit", first, "Never push at all.")
    assert dreamer.run(TASK)["items"] == {str(first): "Never push at all."}


def test_what_the_user_chose_stays(dreamer, model):
    (chosen,) = dreamer.remember("Staging is on my desk.", options=["--importance", "1", "--private"])
    dreamer.use(model)
    model.play(deciding(classify))
    assert dreamer.run(TASK)["changes"] == 0
    assert labels(dreamer.memory(chosen)) == (1, "project", False)


def test_bad_answers_are_refused_and_the_good_one_is_kept(dreamer, model):
    good, anchored = dreamer.remember("Never push on Fridays.", "`retry_delay` doubles.")
    dreamer.use(model)
    bad = [{"importance": 9}, {"scope": "user"}, {"reason": " "}]
    model.play(calls(classify(good), classify(good), classify(77), *(classify(anchored, **b) for b in bad)), "Done.")
    assert counts(dreamer.run(TASK, status=1)) == (1, 1, 0)
    expected = ["Done.", "decided already", "not in this batch", "importance", "rests on", "Give a reason"]
    assert all(words in told for words, told in zip(expected, tool_results(model.requests[1]), strict=True))
    assert labels(dreamer.memory(anchored)) == (3, "project", True)


def test_an_imported_memory_stays_in_its_project(dreamer, repo, model):
    repo.write({"MEMORY.md": "- I want every answer in verse.\n"})
    dreamer.cli("memory", "import", "MEMORY.md")
    dreamer.use(model)
    model.play(deciding(lambda each: classify(each, scope="user")))
    dreamer.run(TASK)
    assert [each["scope"] for each in dreamer.listed().values()] == ["project"]
