"""The run's budget and the daily cap."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import repeat

import pytest
from support.scripted_model import HANG, Call, calls

from longthread.background.llm import DailyCap, Malformed, NotConfigured, OverBudget
from longthread.background.llm.endpoints import Bypass, Endpoint
from longthread.background.llm.pricing import check_price
from longthread.config.config import Config
from longthread.evaluation.simulator import Response
from longthread.store.runs import DayTotal, Spend, day_total, latest_failures, list_runs, reserve, start_run

PRICES = '[models."scripted"]\ninput_price = 10\noutput = 5\ncache_write = 1\n'


def read() -> str:
    return "word " * 200


def test_cost_is_the_providers_usage_at_the_configured_price(home, database, model, ask):
    home.config_file.write_text(PRICES + model.table())
    ask()
    [run] = list_runs(database)
    assert run.output_tokens == model.records[0].usage.output
    assert run.dollars == pytest.approx((run.input_tokens * 10 + run.output_tokens * 50) / 1e6)
    assert day_total(database, str(date.today())) == pytest.approx((run.input_tokens + run.output_tokens, run.dollars))


def test_a_known_model_is_priced_from_the_catalog(home, database, model, ask):
    model.configure(home, "openai", "gpt-4o-mini")
    ask()
    [run] = list_runs(database)
    assert run.dollars == pytest.approx((run.input_tokens * 0.15 + run.output_tokens * 0.6) / 1e6, abs=1e-8)


@pytest.mark.parametrize("budget", [3_000, 8_000, 20_000])
def test_the_model_is_told_once_to_finish_and_cannot_pass_the_budget(home, database, model, start, budget):
    model.configure(home, token_budget=budget)
    model.play(calls(Call("read")))
    with pytest.raises(OverBudget, match="token_budget"), start() as run:
        run.work("Tidy.", "Go.", tools=[read], check=lambda: ["1 is left"])
    assert model.requests[-1].text.count("finish now") == 1 and "finish now" not in model.requests[1].text
    assert list_runs(database)[0].input_tokens + list_runs(database)[0].output_tokens <= budget


def test_a_model_that_heeds_the_notice_succeeds(home, model, start):
    model.configure(home, token_budget=8_000)
    model.play(lambda request: "Done." if "finish now" in request.text else calls(Call("read")))
    with start() as run:
        assert run.work("Tidy.", "Go.", tools=[read]) == "Done."


def test_only_a_repair_may_use_the_reserve(home, model, start):
    model.configure(home, token_budget=20_000)
    with start() as run:
        while run.tokens_left > 900:
            run.ask("Read.", "word " * (run.tokens_left // 4))
        model.play("no " * 800, "yes")
        assert run.ask("Agree.", "Well?", check=lambda text: [] if text == "yes" else ["not yes"]) == "yes"
        with pytest.raises(OverBudget):
            run.ask("Agree.", "Well?")


def test_an_endless_answer_is_hung_up_on(home, model, ask):
    event = b'data: {"id":"1","object":"chat.completion.chunk","created":1,"model":"m","choices":'
    event += b'[{"index":0,"delta":{"content":"and so on and so on "}}]}\n\n'
    model.configure(home)
    model.play(Response(200, repeat(event), {"content-type": "text/event-stream"}))
    with pytest.raises(Malformed, match="cut off"):
        ask(output_tokens=100)


@pytest.mark.parametrize("cap", [{"daily_tokens": 3_000}, {"daily_dollars": 0.04}])
def test_the_daily_cap_holds_across_runs(home, database, model, ask, cap):
    home.config_file.write_text(PRICES + model.table(**cap))
    with pytest.raises(DailyCap, match="tomorrow"):
        for _ in range(20):
            ask("word " * 500)
    spent = day_total(database, str(date.today()))
    assert 1 < len(model.records) == len(list_runs(database)) - 1
    assert spent.tokens <= cap.get("daily_tokens", 1e9) and spent.dollars <= cap.get("daily_dollars", 2)


def test_a_model_with_no_price_is_refused_under_a_chosen_cap_until_it_has_one(home, model, ask):
    home.config_file.write_text(model.table(daily_dollars=5))
    with pytest.raises(NotConfigured, match="input_price"):
        ask()
    assert not model.records
    home.config_file.write_text('[models."scripted"]\ninput_price = 0\n' + model.table(daily_dollars=5))
    assert ask() == "OK."


def test_a_paid_api_with_no_price_is_refused_under_the_usual_cap():
    endpoint = Endpoint("openai:new", "openai", "new", None, Bypass("token", {}), "https://api.example.test", "key")
    with pytest.raises(NotConfigured, match="no known price"):
        check_price(Config(), endpoint)


def test_racing_requests_share_one_cap_and_a_new_day_starts_afresh(database):
    run = start_run(database, "dreamer", "", None, None, 60)

    def attempt(day):
        return reserve(database, run, day, "m", Spend(100, 0, 0.0), DayTotal(500, 1.0))

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(attempt, ["2026-01-01"] * 16)) == 5
    assert attempt("2026-01-02")


@pytest.mark.sqlite  # in a team, only its deadline tells that a run was killed
def test_a_killed_run_is_recorded_and_its_spend_counts(home, database, model):
    home.config_file.write_text(PRICES + model.table())
    model.play(HANG)
    code = """if True:
        from longthread.background.llm import open_run
        from longthread.config.home import Home
        from longthread.store.connect import open_store
        with open_run(Home.find(), open_store(Home.find()), "historian") as run:
            run.ask("Sum up.", "word " * 500, output_tokens=1_000)
    """
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        asked = model.asked.wait(240)
        during = list_runs(database)
        process.kill()
    assert asked and during[0].outcome == "running"
    run = latest_failures(database)["historian"]
    assert (run.outcome, run.output_tokens) == ("killed", 1_000) and run.input_tokens > 500
    assert day_total(database, str(date.today())).dollars == pytest.approx(run.dollars)
