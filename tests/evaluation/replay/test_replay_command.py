import json
import shutil
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.daemon import cli

from longthread.cli import main
from longthread.engine.folding import FoldPlanner
from longthread.evaluation.simulator import DIALECTS, Call, Reply, Result, Server, User, conversation

SHORT = [User("Hello"), Reply("Hi")]


def pi_message(turn):
    content = [{"type": "text", "text": turn.text}]
    if isinstance(turn, Result):
        return {"role": "toolResult", "toolCallId": turn.call_id, "content": content}
    if isinstance(turn, User):
        return {"role": "user", "content": content}
    content += [{"type": "thinking", "thinking": turn.reasoning}]
    content += [{"type": "toolCall", "id": call.id, "name": call.name, "arguments": call.input} for call in turn.calls]
    return {"role": "assistant", "content": content, "model": "<b>made-up\x1b[2J"}


@pytest.fixture
def replay(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def replay(turns, *options, name="session.jsonl", pause=1, last_line=""):
        messages = (pi_message(turn) | {"timestamp": 1 + 1000 * pause * index} for index, turn in enumerate(turns))
        entries = ({"type": "message", "timestamp": "2026-01-01T00:00:00Z", "message": message} for message in messages)
        Path(name).write_text("\n".join([*map(json.dumps, entries), last_line]))
        return CliRunner().invoke(main, ["replay", name, *options], catch_exceptions=False)

    yield replay
    assert not any(path.is_dir() for path in tmp_path.iterdir()), "replay left a store behind, or made the user's"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_session_far_past_the_window(replay, dialect):
    report = json.loads(replay(conversation(7, 100), "--json", "--window", "24000", "--dialect", dialect).stdout)

    assert (report["requests"], report["window"], report["idle_gaps"]) == (100, 24_000, 0)
    ours, own = report["longthread"], report["own_compaction"]
    assert report["input_cost_ratio"] == ours["input_cost"] / own["input_cost"]
    for run in (ours, own):
        assert (run["refused"], run["problems"], run["edits"] > 10) == (0, [], True)
        drops = [at + 1 for at in range(1, 100) if run["tokens"][at] < run["tokens"][at - 1]]
        assert drops
        assert set(drops) <= {cut["request"] for cut in run["cuts"]}


def test_presets_keep_more_in_their_order(replay):
    options = conversation(7, 150), "--json", "--window", "80000", "--preset"
    runs = [json.loads(replay(*options, name).stdout)["longthread"] for name in ("thrifty", "balanced", "generous")]
    thrifty, balanced, generous = (run["mean_tokens"] for run in runs)
    assert thrifty < balanced < generous


def test_long_pauses_empty_the_cache_on_both_sides(replay):
    report = json.loads(replay(conversation(7, 10), "--json", pause=600).stdout)
    assert (report["idle_gaps"], report["cache_ttl"]) == (9, 300)
    assert report["longthread"]["cache_hit_rate"] == report["own_compaction"]["cache_hit_rate"] == 0


def test_a_short_session_says_what_was_added_and_assumed(replay):
    report = json.loads(replay(SHORT, "--json").stdout)
    (ours,), (own,) = report["longthread"]["tokens"], report["own_compaction"]["tokens"]
    assert sum(report["added_tokens"].values()) * 3.3 / 4 == pytest.approx(ours - own, rel=0.1)
    output = " ".join(replay(SHORT).stdout.split())
    for phrase in ("memory 0, hints 0", "The model is simulated", "expires after 5 idle minutes", "no edits"):
        assert phrase in output
    assert "\x1b" not in output


def test_no_saving_is_claimed_over_a_baseline_that_was_refused(replay):
    turns = [User("Read"), Reply(calls=(Call("read", {}, "c"),)), Result("c", "line\n" * 20_000), Reply("Done")]
    report = json.loads(replay(turns, "--json", "--window", "10000").stdout)
    assert (report["own_compaction"]["refused"], report["longthread"]["refused"]) == (1, 0)
    assert report["input_cost_ratio"] is None


def test_a_failure_that_the_engine_survived_is_reported(replay, monkeypatch):
    monkeypatch.setattr(FoldPlanner, "fold_if_due", lambda *args, **kwargs: 1 / 0)
    assert "ZeroDivisionError" in replay(SHORT).stdout


@pytest.mark.parametrize("turns", [SHORT, conversation(7, 50)], ids=["one request", "with folds"])
def test_the_page_stands_alone_marks_each_cut_and_escapes_text(replay, turns):
    result = replay(turns, "--json", "--window", "16000", "--html", "page.html", name="<img src=x>.jsonl")
    report, page = json.loads(result.stdout), Path("page.html").read_text(encoding="utf-8")

    assert page.count("<circle") == len(report["longthread"]["cuts"]) + len(report["own_compaction"]["cuts"])
    assert "&lt;img src=x&gt;.jsonl" in page
    assert not any(text in page for text in ("<img", "<b>", "<script", "://", turns[0].text))


def test_a_damaged_line_is_named(replay):
    result = replay(SHORT, "--json", last_line='{"type": "mess')
    assert "Skipped line 3" in result.stderr
    assert json.loads(result.stdout)["skipped_lines"] == [3]


@pytest.mark.parametrize(
    ("turns", "options", "message"),
    [
        ([User("Hello")], [], "no finished reply"),
        (SHORT, ["--html", "session.jsonl"], "names the transcript itself"),
        (SHORT, ["--html", "missing/page.html"], "Cannot write missing/page.html"),
    ],
)
def test_bad_input(replay, turns, options, message):
    result = replay(turns, *options)
    assert result.exit_code == 1
    assert message in result.stderr
    assert "Hello" in Path("session.jsonl").read_text()


def test_the_historian_is_counted_and_its_summaries_are_in_the_views(replay, home_elsewhere, provider, monkeypatch):
    home_elsewhere.write_text(
        '[background]\nmodel = "openai:mine"\nkey_env = "UNSET"\ndaily_tokens = 0\n'
        "[models.mine]\ninput_price = 2\noutput = 4\n"
    )
    options = conversation(7, 40), "--json", "--window", "24000"
    with Server(provider) as company_proxy:
        monkeypatch.setenv("HTTP_PROXY", company_proxy.url)
        plain, report = (json.loads(replay(*options, *more).stdout) for more in ([], ["--historian"]))
    assert not provider.records

    work, ours = report["historian"], report["longthread"]
    assert (plain["historian"], work["model"], ours["problems"], ours["refused"]) == (None, "mine", [], 0)
    assert work["summaries"] > 3
    assert work["cost"] == pytest.approx((2 * work["input_tokens"] + 8 * work["output_tokens"]) / 1e6)
    assert report["input_cost_ratio"] == (ours["input_cost"] + work["cost"]) / report["own_compaction"]["input_cost"]
    assert ours["tokens"] != plain["longthread"]["tokens"]
    assert list(home_elsewhere.parent.iterdir()) == [home_elsewhere]


def test_the_simulated_historian_is_labelled_and_needs_a_price(replay, home_elsewhere):
    output = " ".join(replay(SHORT, "--historian").stdout.split())
    assert "Historian (simulated)" in output
    assert "simulated too, and priced as claude-haiku-4-5" in output
    assert "No price is known for 'nonesuch'" in replay(SHORT, "--historian-model", "openai:nonesuch").stderr


@pytest.fixture
def home_elsewhere(replay, tmp_path_factory, monkeypatch):
    """The user's config file."""
    monkeypatch.setenv("LONGTHREAD_HOME", str(folder := tmp_path_factory.mktemp("user")))
    return folder / "config.toml"


def test_your_folding_settings_apply_even_in_shadow_mode(replay, home_elsewhere):
    home_elsewhere.write_text('[folding]\nmode = "shadow"\npreset = "thrifty"\n')
    report = json.loads(replay(conversation(7, 40), "--json", "--window", "24000").stdout)
    assert report["preset"] == "thrifty"
    assert report["longthread"]["cuts"]


def test_a_folder_is_added_up_for_each_agent(replay, tmp_path):
    reports = [json.loads(replay(conversation(n, 8), "--json", name=f"{n}.jsonl").stdout) for n in (1, 2)]
    replay([User("No reply")], name="empty.jsonl")
    Path("other.jsonl").write_text('{"no": "transcript"}')
    shutil.copy(next(Path(__file__).parents[2].glob("agents/importing/fixtures/claude/3cb*")), tmp_path)

    agents = json.loads(CliRunner().invoke(main, ["replay", ".", "--json"]).stdout)["agents"]
    assert {agent: totals["sessions"] for agent, totals in agents.items()} == {"pi": 2, "claude": 1}
    own, ours = (sum(report[side]["input_cost"] for report in reports) for side in ("own_compaction", "longthread"))
    assert agents["pi"]["longthread"]["input_cost_ratio"] == pytest.approx(ours / own)
    assert agents["pi"]["longthread"]["dearest"] == pytest.approx(max(each["input_cost_ratio"] for each in reports))
    assert "pi: 2 sessions, 16 steps" in CliRunner().invoke(main, ["replay", "."]).stdout


@pytest.mark.parametrize(("options", "message"), [([], "holds no transcript"), (["--html", "a.html"], "one session")])
def test_a_folder_that_cannot_be_replayed(replay, options, message):
    result = CliRunner().invoke(main, ["replay", ".", *options])
    assert (result.exit_code, message in result.stderr) == (1, True)


def test_every_dialect_is_offered():
    assert f"--dialect [{'|'.join(DIALECTS)}]" in cli("replay", "--help")
