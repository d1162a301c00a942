"""Which model runs, where, and with which key."""

import pytest
from support.scripted_model import http_error

from longthread.background.llm import NotConfigured, ProviderError
from longthread.config.background import ModelChoice
from longthread.config.config import load_config
from longthread.errors import UserError
from longthread.store.runs import list_runs


def settings(home, text):
    home.config_file.write_text(f"[background]\n{text}")
    return load_config(home.config_file).background


def test_a_task_overrides_its_role_and_a_key_stays_with_its_url(home):
    background = settings(
        home,
        """
        model = "openai-chat:small"
        url = "http://127.0.0.1:1/v1"
        key_env = "LOCAL"
        fallbacks = ["openai-chat:other"]
        dreamer = { model = "anthropic:big", effort = "high", timeout = 900 }
        sidekick = { url = "http://127.0.0.1:2/v1", fallbacks = [] }
        tasks.curate = { effort = "low", token_budget = 5000 }
        """,
    )
    curate, other = (
        background.plan("dreamer", "curate"),
        ModelChoice("openai-chat:other", "http://127.0.0.1:1/v1", "LOCAL"),
    )
    assert curate.models == (ModelChoice("anthropic:big", effort="low"), other)
    assert (curate.timeout, curate.token_budget, curate.idle_timeout) == (900, 5_000, 90)
    assert background.plan("sidekick").models == (ModelChoice("openai-chat:small", "http://127.0.0.1:2/v1"),)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('model = "gpt-5"', "openai-chat:ID"),
        ('model = "agent:claude:--help"', "agent:claude"),
        ('fallbacks = ["gpt-5"]', "openai-chat:ID"),
        ('fallbacks = [{effort = "low"}]', "must name a model"),
        ('key_env = "sk-made-up"', "not the key itself"),
        ("idle_timeout = 0", "idle_timeout"),
        ("daily_dollars = nan", "daily_dollars"),
        ("dreamer.modle = 1", "modle"),
    ],
)
def test_a_bad_setting_is_named(home, line, message):
    with pytest.raises(UserError, match=message) as caught:
        settings(home, line)
    assert "sk-made-up" not in str(caught.value)


@pytest.mark.parametrize("kind", ["anthropic", "openai", "google"])
def test_a_vendors_key_goes_to_another_server_only_when_named(home, model, ask, monkeypatch, kind):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, "made-up-vendor-key")
    home.config_file.write_text(model.table(kind))
    ask()
    home.config_file.write_text(model.table(kind, key_env="GEMINI_API_KEY"))
    ask()
    assert ["made-up-vendor-key" in str(record.headers) for record in model.records] == [False, True]


def test_a_missing_key_is_named_and_an_echoed_one_is_not_recorded(home, database, model, ask, monkeypatch):
    model.configure(home, key_env="MY_KEY")
    with pytest.raises(NotConfigured, match="Set MY_KEY"):
        ask()
    monkeypatch.setenv("MY_KEY", "plainwordskey")
    model.play(http_error(401, "Wrong: plainwordskey"))
    with pytest.raises(ProviderError, match="Check the key"):
        ask()
    assert "plainwordskey" not in list_runs(database)[0].cause


@pytest.mark.parametrize("source", ["url", "OPENAI_BASE_URL"])
def test_a_url_of_our_own_proxy_is_unwrapped(home, model, ask, monkeypatch, source):
    proxy = f"{model.url}/{home.token()}/gateway/any/v1"
    config = f'[providers.gateway]\nurl = "{model.url}/direct"\n[background]\nmodel = "openai-chat:m"\n'
    home.config_file.write_text(config + (f'url = "{proxy}"' if source == "url" else ""))
    monkeypatch.setenv("OPENAI_BASE_URL", proxy)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    ask()
    assert [record.path for record in model.records] == ["/direct/v1/chat/completions"]


def test_a_url_of_ours_with_no_provider_behind_it_is_refused(home, model, ask):
    model.configure(home, url=f"{model.url}/{home.token()}/gone/any")
    with pytest.raises(NotConfigured, match="longthread's own"):
        ask()
    assert not model.records
