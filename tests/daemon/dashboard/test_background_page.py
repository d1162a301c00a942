import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import ANY, patch

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect
from support.browser import HOSTILE
from support.daemon import PATIENCE, cli, fetch
from support.dreaming import deciding
from support.scripted_model import HANG, Call, ScriptedModel, http_error

from longthread.background.dreamer.dream import lease
from longthread.knowledge.memory.changes import commit, get_memory
from longthread.store import jobs
from longthread.store.memories import Cause
from longthread.store.projects import register_checkout
from longthread.store.runs import list_runs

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
    enqueue.assert_any_call(ANY, "historian", served.session, ANY)


def test_changes_show_both_texts_and_stay_within_reach(page, database, project):
    checkout = register_checkout(database, project)
    with database.write() as connection:
        wanted = replace(get_memory(database, checkout, 1), text="Edit the grammar only.")
        commit(connection, wanted, Cause("dreamer:curate", "shorter", "curate-0123abcd"))
    cli("dream", "verify")
    page.goto("#/background")
    page.get_by_role("row", name="curate-0123abcd").get_by_role("button", name="1 change").click()
    expect(page.locator("dialog del")).to_have_text("The parser is generated; edit the grammar.")
    expect(page.locator("dialog .change p").first).to_have_text("shorter")
    expect(page.locator("dialog ins")).to_have_text("Edit the grammar only.")
    page.get_by_role("link", name="Memory 1").click()
    expect(page.get_by_role("heading", name="Memory 1")).to_be_visible()


def test_a_failure_gives_its_cause_and_a_hung_run_can_be_stopped(page, home):
    with ScriptedModel(http_error(401, "The key is wrong.")) as model, ThreadPoolExecutor(1) as pool:
        model.configure(home)
        dream = partial(pool.submit, cli, "dream", "classify-memories", status=1)  # this thread has an event loop
        dream().result(PATIENCE)
        cause = "answered HTTP 401: The key is wrong. Check the key."
        page.goto("#/logs")
        expect(page.get_by_role("row", name="dreamer classify-memories")).to_contain_text(cause)
        page.goto("#/background")
        expect(page.get_by_role("row", name="classify-memories").first).to_contain_text(cause)

        model.play(HANG)
        hung = dream()
        page.get_by_role("row", name="dreamer classify-memories").get_by_role("button", name="Stop").click()
        assert "You stopped the run." in hung.result(PATIENCE)
    expect(page.get_by_role("row", name="dreamer classify-memories").first).to_contain_text("interrupted")


def test_a_bad_schedule_spoils_only_its_own_row(page, home):
    with home.config_file.open("a") as config:
        config.write('[background.tasks.curate]\nschedule = "nightly"\n')
    page.goto("#/background")
    expect(page.locator(".notice.bad")).to_contain_text("'nightly'")
    expect(page.get_by_role("row", name="curate")).to_contain_text("fault")
    expect(page.get_by_role("row", name="map-memories")).to_contain_text("* *")
    page.goto("#/")
    expect(page.locator(".notice.bad")).to_contain_text("'nightly'")


@pytest.mark.sqlite
def test_no_run_outlives_the_daemon(home, daemon_process, database):
    cli("memory", "add", "Releases are monthly.")
    with ScriptedModel(HANG) as model:
        model.configure(home)
        order = {"project": 1, "task": "classify-memories"}
        fetch(f"{home.dashboard_url()}api/background/dream", order, {"Content-Type": "application/json"})
        assert model.asked.wait(3 * PATIENCE)
        cli("stop")
        daemon_process.process.communicate(timeout=PATIENCE)  # the run's process shares its stderr
        (run,) = list_runs(database)
    assert (run.outcome, run.cause) == ("interrupted", "The daemon ended, and the run with it.")
