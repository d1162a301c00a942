"""The real programs, through `longthread run`, against the strict simulator."""

import json
from itertools import pairwise

import pytest
from agents.drivers import DRIVERS, KEY, SUBAGENT_HEADERS
from agents.harness import open_bench

from longthread.simulator.billing import PREFIX_STEP

pytestmark = pytest.mark.agents

WINDOW = 40_000
FILES = 60
LINES = 200
TASK = "Read every module and keep the lighthouse rule in mind."
FOLLOW_UP = "Now read the remaining ones."


@pytest.fixture(params=DRIVERS)
def bench(request, tmp_path):
    with open_bench(DRIVERS[request.param], tmp_path, WINDOW) as bench:
        yield bench


def last_line(number):
    return f'END_{number} = "the last line of module {number}"'


def write_modules(bench):
    """Write files that add up to more than three windows, and give the calls that read them."""
    paths = [bench.sandbox.project / f"module_{number}.py" for number in range(FILES)]
    for number, path in enumerate(paths):
        lines = (f'value_{number}_{line} = compute("item {line}", weight={number * line})' for line in range(LINES))
        path.write_text("\n".join([*lines, last_line(number), ""]))
    return [bench.driver.read(path) for path in paths]


def finish(bench, *arguments, **options):
    done = bench.ask(*arguments, **options)
    assert bench.provider.refusals == []
    assert done.returncode == 0, done.stderr[-2000:]
    assert "Finished." in done.stdout


def extends(earlier, later):
    return later.request.digests[: len(earlier.request.digests)] == earlier.request.digests


def test_works_through_three_windows_with_a_stop_and_a_resume(bench):
    reads = write_modules(bench)
    finish(bench, TASK, reads[:45])
    finish(bench, FOLLOW_UP, reads[45:], arguments=bench.driver.resume)

    results = [turn.request.last_result for turn in bench.turns if turn.request.last_result]
    assert len(results) == FILES
    assert all(last_line(number) in result for number, result in enumerate(results))
    assert sum(map(bench.provider.model.text_tokens, results)) > 3 * WINDOW
    assert TASK in bench.turns[-1].text
    assert FOLLOW_UP in bench.turns[-1].text

    status = json.loads(bench.sandbox.longthread("status", "--json"))
    folds = len(status["session"]["folds"])
    assert status["problems"] == []
    assert 0 < folds < len(bench.turns) / 3
    between_folds = [pair for pair in pairwise(bench.turns) if extends(*pair)]
    assert len(between_folds) == len(bench.turns) - 1 - folds
    for earlier, later in between_folds:
        assert later.usage.cache_read > earlier.usage.tokens - PREFIX_STEP

    (session,) = bench.sandbox.sessions()
    journal = bench.sandbox.longthread("export", session["id"])
    assert all(f"END_{number} = " in journal for number in range(FILES))


def test_a_fork_of_a_session_larger_than_the_window_is_a_session_of_its_own(bench):
    reads = write_modules(bench)
    finish(bench, TASK, reads[:20])
    finish(bench, FOLLOW_UP, reads[20:22], arguments=bench.driver.fork(bench.sandbox.home))

    assert TASK in bench.turns[-1].text
    journals = [bench.sandbox.longthread("export", session["id"]) for session in bench.sandbox.sessions()]
    assert sorted(FOLLOW_UP in journal for journal in journals) == [False, True]


@pytest.mark.parametrize("bench", [name for name in DRIVERS if DRIVERS[name].delegate], indirect=True)
def test_a_subagent_is_a_session_of_its_own(bench):
    # When a subagent reports, Codex cuts the running reply off after its reasoning, which the simulator refuses.
    bench.reasons = bench.driver.agent != "codex"
    reads = write_modules(bench)
    finish(bench, TASK, [*reads[:20], bench.driver.delegate, *reads[20:30]])

    assert any(SUBAGENT_HEADERS & turn.headers.keys() for turn in bench.turns)
    assert any("The errand is done." in turn.text for turn in bench.turns)
    assert len(bench.sandbox.sessions()) == 2


def test_passes_the_key_leaves_no_trace_and_can_be_left(bench):
    config = {name: (bench.sandbox.home / name).read_text() for name in bench.driver.config("")}
    finish(bench, TASK)

    assert {name: (bench.sandbox.home / name).read_text() for name in config} == config
    assert [path.name for path in bench.sandbox.project.iterdir()] == [".git"]
    for record in bench.provider.records:
        assert KEY in record.headers.get("x-api-key", "") + record.headers.get("authorization", "")
        assert not [name for name in record.headers if "longthread" in name]

    finish(bench, FOLLOW_UP, arguments=bench.driver.resume, through_proxy=False)
    assert TASK in bench.turns[-1].text


def test_the_same_work_overflows_without_the_proxy(tmp_path):
    with open_bench(DRIVERS["pi-anthropic"], tmp_path, WINDOW) as bench:
        bench.ask(TASK, write_modules(bench), through_proxy=False)
    assert "prompt is too long" in bench.provider.refusals[0]
