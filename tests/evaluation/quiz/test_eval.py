"""The model is scripted: a perfect reader with a known summary. So these test the counting, and no real score."""

import json
import re
from datetime import date

import pytest
from click.testing import CliRunner
from support.daemon import cli
from support.scripted_model import ScriptedModel, http_error

from longthread.cli import main
from longthread.evaluation.replay.historian import _filler
from longthread.store.connect import open_database
from longthread.store.runs import Spend, day_total, settle

SECRET = "sk-ant-api03-" + "a1B2c3D4" * 6
TASKS = 12


def port(task):
    return str(50_000 + 37 * task)


def reader(request):
    text = request.text
    if "You write a memory test" in text:
        found = re.findall(r"## Passage (\d+), by the user\nService (\d+) must listen on (\d+)", text)
        return lines({"number": at, "question": f"Port of service {task}?", "answer": it} for at, task, it in found)
    if "The questions:" in text:
        ports = {"1": port(1)} | dict(re.findall(r"Service (\d+) must listen on (\d+)", text))  # it can guess the first
        asked = re.findall(r"^(\d+)\. Port of service (\d+)", text, re.MULTILINE)
        return lines({"number": int(at), "answer": ports.get(task)} for at, task in asked)
    if "It is about to be removed" in text:
        return f"Service 2 must listen on {port(2)}."
    return _filler(request)


def lines(objects):
    return "\n".join(["```json", *map(json.dumps, objects), "```"])


@pytest.fixture
def transcript(project):
    def message(role, text):
        body = {"role": role, "content": [{"type": "text", "text": text}], "model": "agent", "timestamp": 1_000}
        return json.dumps({"type": "message", "timestamp": "2026-01-01T00:00:00Z", "message": body})

    entries = []
    for task in range(1, TASKS + 1):
        asked = f"Service {task} must listen on {port(task)}, and its key is {SECRET}"
        entries += [message("user", asked), message("assistant", f"Step {task}. " + "Work goes on. " * 350)]
    (path := project / "session.jsonl").write_text("\n".join(entries))
    return path


@pytest.fixture
def model(home):
    with ScriptedModel(reader) as model:
        home.config_file.write_text("[models.scripted]\ninput_price = 1\n")
        model.configure(home)
        yield model


@pytest.fixture
def run(transcript):
    return lambda *options, status=0: cli("eval", transcript, "--window", 10_000, "--yes", *options, status=status)


def spent_today(home):
    with open_database(home.database) as database:
        return day_total(database, date.today().isoformat())


def test_each_context_is_scored_and_all_is_charged(home, model, transcript):
    result = CliRunner().invoke(main, ["eval", str(transcript), "--window", "10000", "--json"], input="y\n")
    report = json.loads(result.stdout.splitlines()[-1])

    assert [fact["answer"] for fact in report["facts"]] == [port(task) for task in range(2, TASKS + 1)]
    assert (report["guessed"], report["problems"], report["labels"]) == (1, [], "model-labelled")
    own_context, our_context = (request.text for request in model.requests[-2:])
    for side, context in ("own_compaction", own_context), ("longthread", our_context):
        held = [fact["answer"] in context for fact in report["facts"]]
        assert [fact[side]["right"] for fact in report["facts"]] == held
        assert report[side]["right"] == report[side]["present"] == sum(held)
    assert [fact["own_compaction"]["right"] for fact in report["facts"][:2]] == [True, False]  # by the model's summary
    assert "filler filler" in our_context  # the historian's
    assert not any(SECRET in request.text for request in model.requests)

    billed = sum(record.usage.tokens + record.usage.output for record in model.records)
    assert report["spent"]["input_tokens"] + report["spent"]["output_tokens"] == spent_today(home).tokens == billed
    estimate = int(re.search(r"about ([\d,]+) tokens, about \$0\.\d\d", result.stderr)[1].replace(",", ""))
    assert billed / 2 < estimate < billed * 2


def test_invented_and_leading_facts_are_dropped(model, run):
    proposals = [
        {"number": 3, "question": "Port of service 2?", "answer": port(2)},
        {"number": 5, "question": "Port of service 3?", "answer": "1234"},
        {"number": 7, "question": f"Port of service 4, {port(4)}?", "answer": port(4)},
        {"number": 99, "question": "Which?", "answer": "Service"},
        {"number": "x"},
    ]
    model.play(*[lines(proposals)] * 3, reader)
    output = " ".join(run().split())
    assert "Answered right 1 of 1 1 of 1" in output
    assert "model-labelled" in output
    for fault in "5: the answer is not in", "7: the question gives", "99: there is no such", "not in the form":
        assert fault in model.requests[1].last_user_text


def test_nothing_is_sent_without_consent(model, transcript):
    result = CliRunner().invoke(main, ["eval", str(transcript), "--window", "10000"], input="\n")
    assert (result.exit_code, model.requests) == (1, [])
    assert "This sends the transcript" in result.stderr


def test_nor_if_the_cap_would_not_last(home, model, run):
    home.config_file.write_text(model.table(daily_tokens=10_000))
    assert "today's cap leaves 10,000" in run(status=1)
    assert not model.requests


def test_the_historian_stops_at_the_users_cap(home, model, run):
    def spend_it_elsewhere(request):
        with open_database(home.database) as database:
            settle(database, 0, date.today().isoformat(), Spend(), Spend(5_000_000))
        return reader(request)

    model.play(reader, reader, spend_it_elsewhere)  # during the agent's only compaction
    assert "does not fit" in run("--window", 16_000, status=1)
    assert [each["result"] for each in json.loads(cli("runs", "--json"))][:2] == ["answers", "compaction"]
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (["rubbish"], "wrote no question"),
        ([reader, '{"number": 1, "answer": "x"}'], "These questions have no answer: 2, 3"),
        ([reader, reader, http_error(401, "Bad key.")], "Bad key"),
    ],
)
def test_a_failing_model_gives_no_score(model, run, steps, message):
    model.play(*steps)
    assert message in run(status=1)


def test_bad_input(home, model, run):
    assert "would never compact" in run("--window", 100_000, status=1)
    assert "at most 140,000" in run("--window", 150_000, status=1)
    home.config_file.write_text("")
    assert "needs a real model" in run(status=1)
    assert not model.requests
