from support.daemon import cli

from longthread.store.runs import OK, end_run, list_runs, start_run


def test_a_stopped_run_stays_stopped_however_its_process_ends_it(database, project):
    run = start_run(database, "dreamer", "curate", None, None, 60)
    assert cli("runs", "--stop", run) == f"Stopped run {run}.\n"
    end_run(database, run, OK, "", "1 done")
    assert [(each.outcome, each.result) for each in list_runs(database)] == [("interrupted", "1 done")]
    assert "is running" in cli("runs", "--stop", run, status=1)
