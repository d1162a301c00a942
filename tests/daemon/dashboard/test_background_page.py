import json
from unittest.mock import ANY, patch

import pytest
from playwright.sync_api import expect
from support.browser import HOSTILE
from support.daemon import cli
from support.dreaming import deciding
from support.scripted_model import Call, ScriptedModel

from longthread.background.dreamer.dream import lease
from longthread.store import jobs

pytestmark = pytest.mark.browser


def importances():
    return [memory["importance"] for memory in json.loads(cli("memory", "list", "--json"))]


def classify(memory_id):
    return Call(
        "classify", {"id": memory_id, "importance": 5, "scope": "project", "shareable": True, "reason": HOSTILE}
    )


def test_a_task_is_previewed_run_and_undone(page, home):
    with ScriptedModel(deciding(classify)) as model:
        model.configure(home)
        page.goto("#/background")
        task, dialog = page.get_by_role("row", name="classify-memories").first, page.get_by_role("dialog")
        task.get_by_role("button", name="Backlog").press("Enter")
        expect(dialog).to_contain_text("2 items")
        expect(dialog).to_contain_text("Never trust <img")
        page.keyboard.press("Escape")

        task.get_by_role("button", name="Run now").press("Enter")
        run = page.get_by_role("row", name="dreamer classify-memories")
        expect(run).to_contain_text("2 done, 0 failed", timeout=90_000)
    (record,) = (each for each in json.loads(cli("runs", "--json")) if each["role"] == "dreamer")
    expect(run).to_contain_text(f"{record['input_tokens'] + record['output_tokens']:,}")
    assert importances() == [5, 5]

    expect(task).not_to_contain_text("running")
    run.get_by_role("button", name="Changes").press("Enter")
    expect(dialog.get_by_role("listitem")).to_contain_text([HOSTILE, HOSTILE])
    dialog.get_by_role("button", name="Undo the run").press("Enter")
    expect(dialog).to_have_count(0)
    assert importances() == [3, 3]


def test_the_historian_is_run_through_the_queue_and_a_busy_dreamer_is_left_alone(page, served, home):
    page.goto("#/background")
    expect(page.get_by_text("No model is picked")).to_be_visible()
    with lease(home, 1):
        status, answer = served.post("background/dream", project=1, task="verify")
    assert status == 422
    assert "is at work" in answer["error"]
    assert "no task" in served.post("background/dream", project=1, task="--help")[1]["error"]

    with ScriptedModel("Not a summary.") as model, patch.object(jobs, "enqueue", wraps=jobs.enqueue) as enqueue:
        model.configure(home)
        session = page.get_by_role("row", name="Fix the parser")
        expect(session).to_contain_text("waiting")
        session.get_by_role("button", name="Run now").press("Enter")
        expect(page.get_by_text("Queued.")).to_be_visible()
    # The worker queues the same job by itself, so the queue alone would prove nothing.
    enqueue.assert_any_call(ANY, "historian", served.session, ANY)
