import pytest
from pydantic_ai.models import infer_model

from longthread.admin.setup.model_offer import likely_cost, offers
from longthread.config.config import Config


@pytest.mark.parametrize("key", ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"])
def test_an_offered_model_is_still_served_and_has_a_price(key, monkeypatch):
    monkeypatch.setenv(key, "made-up")
    (model,) = offers({key: "made-up", "PATH": ""})
    assert infer_model(model).profile.get("deprecation") is None
    assert likely_cost(Config(), model).startswith("about $")
