import json

import pytest
from support.rig import DIALECT_NAMES, Rig

from longthread.engine import misses
from longthread.evaluation.simulator import Reply, Tool, User, conversation
from longthread.store.trends import page_of_requests, request_trend
from longthread.store.views import StoredView

FILLER = "Keep the ledger balanced. " * 400


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, window=30_000) as rig:
        yield rig


@pytest.fixture(params=DIALECT_NAMES)
def client(request, rig):
    client = rig.client(request.param, "session", system="Today is Monday.")
    return rig.play(client, [User(f"One. {FILLER}"), Reply("A."), User("Two."), Reply("B."), User("3."), Reply("C.")])


def missed(rig):
    return page_of_requests(rig.database, rig.sessions()[0].id, 0, 100, only_misses=True)


def test_a_hit_compares_nothing(rig, client, monkeypatch):
    monkeypatch.setattr(misses, "last_view", lambda *_: pytest.fail("The last view was read."))
    client.send(User("More."))
    assert rig.last.usage.tokens > 2_000
    assert not missed(rig)


def test_expiry(rig, client):
    rig.now += 100_000
    client.send(User("More."))
    assert [(row["miss"], row["difference"]) for row in missed(rig)] == [("expiry", None)]


@pytest.mark.parametrize(
    ("secret", "shown"),
    [
        ("token=" + "a1B2" * 9, "token=[redacted]"),
        ("-----BEGIN PRIVATE KEY-----\n" + f"{'a1B2' * 16}\n" * 50 + "a1B2\n-----END", "[redacted]-----END"),
    ],
    ids=["token", "key"],
)
def test_a_difference_deep_in_a_long_text_is_found_and_shows_no_secret(secret, shown):
    def view(day):
        text = "\n".join([*["A line."] * 500, secret, f"Today is {day}.", *["Another."] * 500])
        return StoredView("anthropic", json.dumps({"messages": [{"role": "user", "content": text}]}).encode())

    difference = misses.first_difference(view("Monday"), view("Friday"))
    assert difference.shared.endswith(f"{shown}\nToday is ")
    assert (difference.before[:16], difference.after[:16]) == ("Monday.\nAnother.", "Friday.\nAnother.")


def test_new_instructions_are_shown_without_their_secrets(rig, client):
    client.system = "Today is Friday. Use ghp_" + "a1B2" * 9
    client.send(User("More."))
    ((cause, difference),) = [(row["miss"], row["difference"]) for row in missed(rig)]
    assert (cause, difference.shared, difference.before.strip()) == ("setup", "Today is ", "Monday.")
    assert difference.after.startswith("Friday. Use ")
    assert "a1B2" not in difference.after


def test_a_new_tool(rig, client):
    client.tools = [*client.tools, Tool("deploy", "Ship it.")]
    client.send(User("More."))
    (row,) = missed(rig)
    assert (row["miss"], row["difference"].place) == ("setup", "tools")
    assert "deploy" in row["difference"].after


def test_folds_are_our_misses_and_downsampling_keeps_them_all(rig):
    rig.play(rig.client(), conversation(seed=1, rounds=50))
    folds = len(rig.causes())
    assert folds
    assert [row["miss"] for row in missed(rig)] == ["fold"] * folds
    points = request_trend(rig.database, rig.sessions()[0].id, 8)
    assert len(points) == 8
    assert (points[0]["first"], points[-1]["last"]) == (1, 50)
    assert sum(point["folds"] for point in points) == sum(point["misses"] for point in points) == folds
    assert max(point["view"] for point in points) == max(record.usage.tokens for record in rig.provider.records)


def test_an_edit_of_an_earlier_message_is_a_miss_and_a_rewind_or_retry_is_none(rig, client):
    rig.play(client, [User("Use tabs."), Reply("D."), User(FILLER), Reply("E.")])
    client.retry()
    assert not missed(rig)
    client.turns[-4] = User("Use spaces.")
    client.send(User("More."))
    (row,) = missed(rig)
    assert (row["miss"], row["difference"].before[:5], row["difference"].after[:7]) == ("history", "tabs.", "spaces.")
    client.rewind(6)
    client.send(User(f"Otherwise. {FILLER}"))
    assert len(missed(rig)) == 1
