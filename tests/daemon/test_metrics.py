import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.daemon import fetch
from support.rig import Rig

from longthread.daemon.metrics import Metrics
from longthread.evaluation.simulator import Client, User
from longthread.store.purge import purge_sessions
from longthread.store.requests import recent_requests


def values(body):
    samples = [sample for family in text_string_to_metric_families(body.decode()) for sample in family.samples]
    assert {label for sample in samples for label in sample.labels} == {"version"}
    return {sample.name.removeprefix("longthread_"): sample.value for sample in samples}


def scrape(home, authorization):
    headers = {"Authorization": authorization.format(token=home.token())} if authorization else {}
    return fetch(f"http://127.0.0.1:{home.last_port()}/metrics", headers=headers, method="GET")


def test_a_scrape_parses_and_names_nothing_private(daemon, home, project):
    Client("chat", daemon.url).send(User("quokka"))
    status, body, headers = scrape(home, "Bearer {token}")
    assert (status, headers.get_content_type(), values(body)["sessions"]) == (200, "text/plain", 1)
    assert not [text for text in ("quokka", str(project), home.token()) if text.encode() in body]


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer é", "Basic {token}"])
def test_it_needs_the_token(daemon, home, authorization):
    status, body, headers = scrape(home, authorization)
    assert (status, headers["WWW-Authenticate"]) == (401, "Bearer")
    assert b"longthread_" not in body


def test_counters_count_each_request_once_and_never_fall(home):
    with Rig(home.data) as rig:
        (client := rig.client()).send(User("before the daemon started"))
        metrics = Metrics(rig.database)
        assert values(metrics.render())["requests_total"] == 0
        for words in "one", "two":
            client.send(User(words))
            metrics.render()
        session, seen = rig.sessions()[0], values(metrics.render())
        sent = sum(request.input for request in recent_requests(rig.database, session.id, 2))
        assert (seen["requests_total"], seen["input_tokens_total"]) == (2, sent)

        purge_sessions(rig.database, [session.id])
        rig.client(hint="new").send(User("its request takes a freed id"))
        assert values(metrics.render())["requests_total"] == 3
