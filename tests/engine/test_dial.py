"""The `[folding]` settings: the sizes between which a session folds, and the modes in which it does not."""

from dataclasses import replace

import pytest
from msgspec import structs

from longthread.config.config import parse_config
from longthread.config.folding import FoldingSettings
from longthread.config.model_catalog import ModelFacts, Tier
from longthread.core.agents.headers import Caller, Purpose
from longthread.engine.limits import Limits
from longthread.errors import UserError
from longthread.evaluation.simulator import Call, Refused, Reply, Result, Tool, User, conversation
from longthread.store.providers import Limit

not_folding = pytest.mark.parametrize("mode", ["off", "shadow"])


def dial(rig, **settings):
    rig.config = rig.engine.config = structs.replace(rig.config, folding=FoldingSettings(**settings))
    return rig


def commands(count, tokens=4_000, start=0):
    turns = [User(f"Run from {start}.")]
    for n in range(start, start + count):
        turns += [Reply(calls=(Call("bash", {"command": f"job {n}"}, f"c{n}"),)), Result(f"c{n}", f"{n:3} " * tokens)]
    return [*turns, Reply("Done.")]


def sizes(rig):
    return [record.usage.tokens for record in rig.provider.records]


def compact(rig, client):
    rig.playback.reply = Reply("The provider's summary.")
    asking = replace(client.fork(), target=rig.transport(client.dialect, Caller("chat", purpose=Purpose.COMPACTION)))
    return asking.send(User("Summarise our talk.")).text


def test_nothing_folds_below_min_tokens(make_rig):
    rig = dial(make_rig(window=400_000), min_tokens=130_000)
    rig.play(rig.client(), commands(40))
    assert rig.causes() == ["cost"]
    assert 125_000 < max(sizes(rig)) < 135_000


def test_the_window_outranks_min_tokens(rig):
    dial(rig, min_tokens=1_000_000).play(rig.client(), conversation(1, 40))
    assert set(rig.causes()) == {"pressure"}
    assert not rig.provider.refusals


def never_pays(make_rig, **settings):
    rig = make_rig(window=1_000_000)
    models = {"simulated": structs.replace(rig.config.models["simulated"], cache_read=0.0)}
    rig.config = structs.replace(rig.config, models=models)
    return dial(rig, **settings)


@pytest.mark.parametrize(
    ("settings", "ceiling", "tokens"), [({}, 300_000, 20_000), ({"max_tokens": 30_000}, 30_000, 2_000)]
)
def test_the_ceiling_folds_where_that_would_never_pay(make_rig, settings, ceiling, tokens):
    rig = never_pays(make_rig, **settings)
    rig.play(rig.client(), commands(20, tokens))
    assert set(rig.causes()) == {"max_tokens"}
    assert 0.9 * ceiling < max(sizes(rig)) < 1.02 * ceiling


def test_a_ceiling_below_the_prompt_does_not_fold_every_request(make_rig):
    rig = never_pays(make_rig, max_tokens=10_000)
    rig.play(rig.client(system="rule " * 10_000), commands(30, tokens=200))
    assert len(rig.causes()) <= 4


def test_the_ceiling_cuts_no_result_that_the_model_has_yet_to_read(make_rig):
    rig = never_pays(make_rig, max_tokens=20_000)
    rig.play(rig.client(), [*commands(4), *commands(1, tokens=50_000, start=7)])
    assert "  7 " * 50_000 in rig.last.text


def test_min_tokens_above_max_tokens_is_refused():
    with pytest.raises(UserError, match="min_tokens must not be above max_tokens"):
        parse_config("[folding]\nmin_tokens = 50000\nmax_tokens = 40000")


@pytest.mark.parametrize("value", ['"Off"', "false"])
def test_a_wrong_mode_is_told_the_right_ones(value):
    with pytest.raises(UserError, match=r'Use one of .*"off"'):
        parse_config(f"[folding]\nmode = {value}")


@not_folding
def test_an_overflow_reaches_the_agent_whose_compaction_then_works(rig, dialect, mode):
    client = dial(rig, mode=mode).client(dialect, hint="chat")
    with pytest.raises(Refused):
        rig.play(client, conversation(1, 60))
    assert (rig.causes(), len(rig.provider.refusals)) == ([], 1)

    client.turns = [User(compact(rig, client))]  # that request overflows too, and is folded
    assert client.turns == [User("The provider's summary.")]
    client.send(User("Go on."))
    assert "<longthread-history>" not in rig.last.text


@not_folding
def test_a_session_that_is_folded_already_goes_on_until_the_agent_compacts(rig, dialect, mode):
    client = rig.play(rig.client(dialect, hint="chat"), conversation(1, 30))
    before, view = len(rig.causes()), rig.last.request.digests
    dial(rig, mode=mode).play(client, [User("Next."), Reply("Yes.")])
    assert rig.last.request.digests[: len(view)] == view
    rig.play(client, conversation(2, 25))
    assert set(rig.causes()[before:]) == {"pressure"}

    client.turns = [User(compact(rig, client))]
    client.send(User("Go on."))
    assert "The provider's summary." in rig.last.text
    assert "<longthread-history>" not in rig.last.text
    assert not rig.provider.refusals


@pytest.mark.parametrize(("mode", "is_untouched"), [("off", False), ("shadow", True)])
def test_only_shadow_adds_nothing(rig, mode, is_untouched):
    client = dial(rig, mode=mode).client(tools=[Tool("ctx_expand"), Tool("ctx_search")], turns=[User("Hello.")])
    body = client.body()
    client.send()
    assert (rig.last.body == body) is is_untouched
    assert (rig.status().shadow is not None) is is_untouched


def test_shadow_reports_about_what_folding_does(make_rig):
    rig = make_rig(window=400_000)
    rig.play(rig.client(hint="folded"), commands(50))
    folded = rig.status()

    client = dial(rig, mode="shadow").client(hint="shadow", system="Another prompt.")
    rig.play(client, commands(50)[:50])
    rig.restart()
    rig.play(client, commands(50)[50:])
    status = rig.status()
    assert (status.folds, status.shadow.requests, status.shadow.sent_tokens) == ([], 51, status.input_tokens)
    assert status.shadow.folds == pytest.approx(len(folded.folds), abs=1)
    assert status.shadow.folded_tokens == pytest.approx(folded.input_tokens, rel=0.1)
    assert status.shadow.saving == pytest.approx(1 - folded.input_cost / status.input_cost, abs=0.05)
    assert status.shadow.saving > 0.1

    dial(rig, mode="on").play(client, [User("Now fold."), Reply("Yes.")])
    assert (rig.causes(), rig.provider.refusals) == (["cost"], [])


def test_the_default_ceiling_stays_below_a_tier_of_higher_prices():
    def ceiling(**settings):
        return Limits(ModelFacts(tier=Tier(100_000, 5)), Limit(), 0, 1, FoldingSettings(**settings)).folds_above

    assert (ceiling(), ceiling(max_tokens=150_000), ceiling(min_tokens=120_000)) == (95_000, 150_000, 120_000)
