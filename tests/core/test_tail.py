from longthread.core.folding.budget import Budget
from longthread.core.folding.steps import steps_of
from longthread.core.folding.tail import choose_tail
from longthread.core.messages import Call, Entry, Media, Message, Result

BUDGET = Budget(room=100_000, room_bytes=20_000_000)
FILLER = [("bash", {}, f"output {number}") for number in range(5)]


def tail_of(uses):
    entries = []
    for number, (tool, arguments, output, *media) in enumerate(uses):
        entries.append(Entry(2 * number + 1, Message("assistant", (Call(f"c{number}", tool, arguments),))))
        entries.append(Entry(2 * number + 2, Message("user", (Result(f"c{number}", output, media=tuple(media)),))))
    return choose_tail(list(steps_of(entries)), BUDGET, BUDGET.room)


def test_stale_output_gives_way_so_that_older_steps_can_stay():
    tail = tail_of(
        [
            ("bash", {}, "the early detail"),
            ("read", {"path": "a.py"}, "old text\n" * 5_000),
            ("bash", {}, "same warning\n" * 50),
            ("look", {}, "a screen", Media("image", "x", 10_000, 1_600)),
            ("read", {"path": "a.py"}, "new text"),
            ("bash", {}, "same warning\n" * 50),
            *FILLER,
        ]
    )
    assert tail.steps[0].ref == 1
    assert {ref: next(iter(trim.results.values())) for ref, trim in tail.trims.items()} == {
        4: "[longthread: a read superseded by m00010 left out; original in m00004]",
        6: "[longthread: output repeated in m00012 left out; original in m00006]",
        8: "a screen\n[longthread: image left out; original in m00008]",
    }


def test_the_last_five_results_stay_whole_even_if_they_repeat():
    tail = tail_of([("bash", {}, "large and the same\n" * 1_000)] * 8)
    assert [step.ref for step in tail.steps] == list(range(7, 17))
    assert not tail.trims
