import json

import pytest
from support.dreaming import NET, counts
from support.past import assert_told, observe, opening
from support.scripted_model import Call, calls

from longthread.knowledge.history.hints import hint

QUESTION, ANSWER = "How long is the backoff between retries?", "It doubles each attempt; see `retry_delay`."


def quoting(line, path="src/net.py"):
    return [{"path": path, "quote": line}]


def promote(ids=(1, 2), **changes):
    usual = {"ids": ids, "question": QUESTION, "answer": ANSWER, "evidence": quoting("return 2**attempt")}
    return Call("promote", usual | changes)


def anew(line):
    return Call("answer_anew", {"id": 1, "answer": "It triples.", "evidence": quoting(line), "reason": "New base."})


def hinted(dreamer):
    return hint(dreamer.database, dreamer.checkout, "remind me of the backoff for retries", [], "")


@pytest.fixture
def asked(dreamer, model):
    dreamer.use(model)
    return [observe(dreamer, "question", text) for text in (QUESTION, "What is the retry backoff?")]


@pytest.fixture
def primer(dreamer, model, asked):
    model.play(calls(promote()), "Done.")
    return dreamer.run("promote-primers")


def test_a_recurring_question_gets_an_answer_that_hints_and_search_find(dreamer, primer):
    assert counts(primer) == (2, 0, 0)
    assert f"Q: {QUESTION} A: {ANSWER} (src/net.py)" in hinted(dreamer)
    assert [anchor.symbol for anchor in dreamer.memory(1).anchors] == ["retry_delay"]
    assert json.loads(dreamer.cli("search", "backoff", "--json").stdout)[0]["label"] == "primers"
    assert opening(dreamer) == ""
    assert all(dreamer.run(task)["items"] == {} for task in ("promote-primers", "refresh-primers", "curate"))
    dreamer.cli("dream", "--undo", primer["run"])
    assert (hinted(dreamer), dreamer.run("promote-primers")["items"]) == ("", {})


def test_an_answer_needs_two_sessions_and_true_evidence(dreamer, model, asked):
    bad = {
        "1 of the 2": promote(ids=[1]),
        "not in src/net.py": promote(evidence=quoting("return 9**attempt")),
        "not a tracked": promote(evidence=quoting("return 2**attempt", "../net.py")),
        "Give evidence": promote(evidence=[]),
        "limit is 700": promote(answer="Long. " * 200),
    }
    model.play(calls(*bad.values()), "Done.")
    assert counts(dreamer.run("promote-primers", status=1)) == (0, 2, 0)
    assert_told(model.requests[1], *bad)
    assert dreamer.listed() == {}


def test_a_primer_follows_the_default_branch(dreamer, model, repo, primer):
    repo.git("switch", "-qc", "side")
    repo.commit({"src/net.py": NET.replace("2**", "3**")})
    assert "DOUBTFUL" in hinted(dreamer)
    assert dreamer.run("refresh-primers")["items"] == {}
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "side")
    assert dreamer.run("verify")["items"] == {}
    model.play(calls(anew("def parse_header(line):"), anew("return 3**attempt")), "Done.")
    assert counts(dreamer.run("refresh-primers")) == (1, 0, 0)
    assert_told(model.requests[-1], "Quote a line that the diff", "Done.")
    assert f"Q: {QUESTION} A: It triples. (src/net.py)" in hinted(dreamer)


def test_a_failed_refresh_leaves_the_primer_doubtful(dreamer, model, repo, primer):
    repo.commit({"src/net.py": NET.replace("2**", "3**")})
    model.play("It is fine.")
    assert counts(dreamer.run("refresh-primers", status=1)) == (0, 1, 0)
    assert "DOUBTFUL" in hinted(dreamer)
