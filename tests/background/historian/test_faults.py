"""A model that misbehaves over real HTTP, and a worker that is killed."""

import json
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest
from support.chronicler import faithful, span_of
from support.daemon import PATIENCE, cli
from support.scripted_model import HANG, ScriptedModel, cut, http_error

from longthread.background.historian import learning
from longthread.evaluation.simulator import Client, Playback, User
from longthread.evaluation.simulator.generate import conversation
from longthread.store import jobs, memories
from longthread.store.observations import list_observations

DAY = 86_400
RULE = "Always run the linter before committing."


def with_lessons(request):
    said = {"text": RULE, "ref": span_of(request).split("-")[0], "quote": RULE}
    return "\n".join([faithful(request), *(json.dumps({"kind": kind, **said}) for kind in ("rule", "habit"))])


FAULTS = {
    "hang": (HANG, "sent nothing for"),
    "429": (http_error(429, retry_after=900), "429"),
    "500": (http_error(500), "500"),
    "cut": (lambda request: cut(with_lessons(request)), "openai-chat:scripted"),
    "invented": (lambda request: "Goal: Fix src/ghost.py.\n" + with_lessons(request), "src/ghost.py"),
    "long": (lambda request: faithful(request) + " And so on." * 200, "too long"),
    "rubbish": ("Lorem ipsum {{{", "must begin with"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_model_stores_nothing_and_status_names_the_cause(story, model, home, name):
    step, cause = FAULTS[name]
    home.config_file.write_text(model.table(idle_timeout=0.1 if step is HANG else PATIENCE))
    model.play(step)
    story.tasks(5, ask=RULE)
    report = story.update()
    assert report.failed
    assert not story.summaries()
    assert not list_observations(story.database, "habit")
    assert json.loads(cli("memory", "list", "--json")) == []
    status = json.loads(cli("status", "--json"))
    assert cause in status["session"]["historian"]["cause"]
    assert cause in status["problems"][0]["text"]
    assert cause in cli("status")
    story.tasks(2)
    assert "ran: make check-1" in story.fold()
    if name == "429":
        assert (len(model.requests), report.left) == (1, 3)
        assert report.again_at > time.time() + 800


def test_a_span_that_keeps_failing_holds_up_no_other_and_is_given_up(story, model):
    story.tasks(6)
    model.play(lambda request: "No." if span_of(request).startswith("m00017") else faithful(request))
    assert len(story.update().summarised) == 4
    assert not story.update().failed
    assert [len(story.update(later=DAY).failed) for _ in range(4)] == [1, 1, 0, 0]
    assert "1 given up" in cli("status")


def test_a_failed_span_is_tried_again_and_its_cause_goes(story, model):
    story.tasks(5)
    model.play("No.", "No.", "No.", faithful)
    (failed,) = story.update().failed
    assert story.update(later=120).summarised == [failed]
    assert "fail" not in cli("status")


def test_the_daily_cap_is_not_held_against_a_span(story, model, home):
    story.tasks(5)
    home.config_file.write_text(model.table(daily_tokens=0))
    assert story.update().again_at
    assert "daily_tokens" in cli("status")
    home.config_file.write_text(model.table())
    assert len(story.update().summarised) == 4


def test_the_agent_is_served_while_the_real_worker_waits_on_a_hung_model(home, project, upstream, provider, request):
    with ScriptedModel(HANG) as model:
        with home.config_file.open("a") as config:
            config.write('[search]\nmodel = ""\n')
        model.configure(home)
        provider.script = playback = Playback()
        agent = Client("anthropic", request.getfixturevalue("daemon").url)
        list(agent.play(conversation(1, 60), playback))
        assert model.asked.wait(PATIENCE)
        assert agent.send(User("Still there?")).text == playback.reply.text
        assert len(model.requests) == 1


def test_a_killed_worker_loses_and_repeats_no_committed_work(story, model, home):
    story.tasks(5, ask=RULE)
    with home.config_file.open("a") as config:
        config.write('[search]\nmodel = ""\n')
    answered, reached = Counter(), threading.Event()

    def answer(request):
        answered[span_of(request)] += 1
        return with_lessons(request)

    model.play(answer, answer, lambda _: reached.set() or HANG, answer)
    jobs.enqueue(story.database, "session", story.session.id, 0)
    command = [sys.executable, "-m", "longthread.worker", str(home.config_file), str(home.data)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as worker:
        was_reached = reached.wait(3 * PATIENCE)
        worker.kill()
    assert was_reached
    assert len(story.summaries()) == 2
    assert "historian" in [job.kind for job in jobs.list_jobs(story.database)]
    story.update()
    assert list(answered.values()) == [1] * 4
    assert_all_is_there_once(story)


KILLED_AT = """
import os, signal, sys
from longthread.background.historian import learning, update
from longthread.config.home import Home
from longthread.store.connect import open_store
setattr(learning.progress if hasattr(learning.progress, sys.argv[2]) else learning, sys.argv[2],
        lambda *_: os.kill(os.getpid(), signal.SIGKILL))
update.update_session(Home.find(), open_store(Home.find()), sys.argv[1])
"""


@pytest.mark.parametrize(("point", "committed"), [("add_proposals", 0), ("add_memories", 1), ("remove_proposals", 1)])
def test_kill_9_inside_and_just_after_a_commit(story, model, point, committed):
    assert hasattr(learning, point) or hasattr(learning.progress, point)
    story.tasks(5, ask=RULE)
    model.play(with_lessons)
    assert subprocess.run([sys.executable, "-c", KILLED_AT, story.session.id, point], check=False).returncode == -9
    assert len(story.summaries()) == len(list_observations(story.database, "habit")) == committed
    story.update()
    assert len(model.requests) == 5 - committed
    assert_all_is_there_once(story)


def assert_all_is_there_once(story):
    starts = [1, 5, 9, 13]
    assert sorted(summary.first for summary in story.summaries()) == starts
    assert sorted(each.ref for each in list_observations(story.database, "habit", story.session.project_id)) == starts
    with story.database.read() as connection:
        memory = memories.find_memory(connection, 1)
        assert len(memories.list_changes(connection)) == 4
    assert sorted(source.ref for source in memory.sources) == starts
