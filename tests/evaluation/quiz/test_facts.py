import pytest

from longthread.evaluation.quiz.facts import Fact, draw_passages
from longthread.evaluation.quiz.quiz import is_right
from longthread.evaluation.simulator import Reply, Result, System, User


@pytest.mark.parametrize(
    ("source", "given", "right"),
    [
        ("8443", "Port 8443.", True),
        ("8443", "18443", False),
        ("src/Pay.py", "`src/pay.py`", True),
        ("src/pay.py", "pay.py", False),
        ("naïve 索引", "NAÏVE  索引", True),
        ("3", "1 2 3 4 5 6 7 8 9 10", False),
        ("3", "", False),
    ],
)
def test_marking(source, given, right):
    assert is_right(Fact(1, "user", "Which?", source), given) is right


def test_passages_come_from_every_stretch_and_speaker():
    text = "long enough " * 200
    turns = [System(text), User("Short"), *[User(text), Reply(text), *[Result("c", text)] * 8] * 9]
    passages = draw_passages(turns, 9)
    assert [(each.turn - 3) // 10 for each in passages] == list(range(9))
    assert sorted(each.speaker for each in passages) == ["agent"] * 3 + ["tool"] * 3 + ["user"] * 3
    assert passages == draw_passages(turns, 9)
    assert len(draw_passages(turns[:4], 9)) == 2
