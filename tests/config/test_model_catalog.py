"""Windows and prices by a model's name. `tests/slow/agents/test_models.py` asks the real agents for theirs."""

import pytest

from longthread.config.config import Config
from longthread.config.model_catalog import ModelFacts, model_facts


@pytest.mark.parametrize(
    ("model", "window", "read", "dollars"),
    [
        ("claude-opus-5-6", 1_000_000, 0.05, 4),
        ("anthropic/claude-sonnet-5-6", 1_000_000, 0.05, 2),
        ("gpt-6.3-astra", 272_000, 0.05, 8),
    ],
)
def test_the_agents_default_models_are_known(model, window, read, dollars):
    facts = model_facts(Config(), model)
    assert (facts.window, facts.prices.read, facts.dollars_per_token * 1e6) == pytest.approx((window, read, dollars))


@pytest.mark.parametrize(
    ("wrapped", "plain"),
    [
        ("us.anthropic.claude-opus-5-6", "claude-opus-5-6"),
        ("global.anthropic.claude-sonnet-5-5[1m]", "claude-sonnet-5-5"),
        ("anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us-gov.anthropic.claude-opus-4-6-v1", "claude-opus-4-6"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
    ],
)
def test_a_clouds_name_for_a_model_is_that_model(wrapped, plain):
    assert model_facts(Config(), wrapped) == model_facts(Config(), plain) != ModelFacts()
