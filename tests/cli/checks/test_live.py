"""`doctor --live`, against simulators that each break one assumption."""

import json

import pytest
from click.testing import CliRunner

from longthread.cli import main
from longthread.core.turns import Call, Reply
from longthread.evaluation.live import MOST_INPUT
from longthread.evaluation.simulator import Model, Provider, Response, Server

SOUND = {"session": "ok", "thinking": "ok", "cache": "ok", "counts": "ok"}


def reads_on(request):
    return Reply(calls=(Call("read_page", {"page": 1}),), reasoning="The next page.")


def live(provider, model, *options, **given):
    with Server(provider) as server:
        return CliRunner().invoke(main, ["doctor", "--live", "--model", model, "--url", server.url, *options], **given)


def levels(model="anthropic:simulated", script=reads_on, **quirks):
    provider = Provider(script, Model(**quirks))
    result = live(provider, model, "--yes", "--json")
    found = {each["check"]: each["level"] for each in json.loads(result.stdout)}
    assert result.exit_code == ("error" in found.values())
    assert sum(record.usage.tokens for record in provider.records) < MOST_INPUT
    return found


@pytest.mark.parametrize("api", ["anthropic", "openai", "google"])
def test_a_provider_that_behaves_as_assumed(api):
    assert levels(f"{api}:simulated") == SOUND


def test_reasoning_that_never_came_is_not_vouched_for():
    assert levels("openai-chat:simulated", lambda request: "Done.") == SOUND | {"thinking": "warning"}


@pytest.mark.parametrize(
    ("model", "quirks"),
    [("anthropic:claude-opus-4-1", {}), ("anthropic:other", {"demands_reasoning": True, "binds_reasoning": False})],
)
def test_a_wrong_assumption_about_reasoning(model, quirks):
    assert levels(model, **quirks) == SOUND | {"thinking": "warning"}


def test_a_provider_with_no_cache():
    assert levels(min_cached_tokens=10**6) == SOUND | {"cache": "error"}


def test_a_server_that_cuts_in_silence():
    assert levels("openai-chat:local", window=8_000, cuts_silently=True)["counts"] == "error"


def test_a_refused_key():
    assert levels(script=lambda request: Response(401, [b"{}"])) == {"session": "error"}


def test_nothing_is_sent_until_the_user_has_seen_the_cost_and_agreed():
    result = live(provider := Provider(), "anthropic:claude-sonnet-5-6", input="n\n")
    assert result.exit_code == 1 and "$0.39" in result.stderr and not provider.records


def test_without_a_key_it_names_the_variables():
    result = CliRunner().invoke(main, ["doctor", "--live"])
    assert result.exit_code == 1 and "ANTHROPIC_API_KEY" in result.stderr
