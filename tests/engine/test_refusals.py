"""What the engine does when a provider refuses a view, or cuts it without saying so."""

import json

import pytest
from support.rig import Rig

from longthread.config.config import Config, ModelSettings
from longthread.core.agents.headers import Caller
from longthread.core.dialects import DIALECTS
from longthread.core.turns import Call, Image, Reply, Result, User
from longthread.engine.engine import Incoming
from longthread.engine.exchange import Exchange
from longthread.evaluation.simulator import Native, Refused, Response
from longthread.store.problems import list_problems
from longthread.store.providers import load_limits

ASSUMED = ModelSettings()


def work(steps, size=4_000, images=0):
    yield User("Port the parser.")
    for step in range(steps):
        yield Reply(calls=(Call("run", {"step": step}, f"c{step}"),), reasoning=f"Next is {step}.")
        pictures = tuple(Image(f"QUJD{step:04}{each:04}") for each in range(images))
        yield Result(f"c{step}", f"output {step} " * (size // 10), images=pictures)
    yield Reply("Done.")


def refusals(rig):
    return [record for record in rig.provider.records if record.refusal]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_overflow_in_unknown_words_is_cured_and_learned(tmp_path, dialect):
    with Rig(tmp_path, 20_000, ASSUMED, overflow_words="Input length out of range") as rig:
        rig.play(rig.client(dialect), work(25, 8_000))
        assert "output 24 " in rig.last.text and len(refusals(rig)) == 1
        assert 15_000 < load_limits(rig.database)["simulator", "simulated"].tokens <= 20_000


def test_words_that_name_no_size_teach_no_limit(tmp_path):
    with Rig(tmp_path, 20_000, ASSUMED, overflow_words="Bad input") as rig:
        rig.play(rig.client("chat"), work(25, 8_000))
        assert "output 24 " in rig.last.text
        assert not any(limit.tokens for limit in load_limits(rig.database).values())


@pytest.mark.parametrize(("words", "tries"), [("Unsupported value: top_k", 3), ("It violates our usage policy", 1)])
def test_a_refusal_that_no_view_cures_leaves_the_session_as_it_was(tmp_path, words, tries):
    with Rig(tmp_path, 200_000) as rig:
        client = rig.play(rig.client("chat"), work(12))
        before, sent = rig.last.usage.tokens, len(rig.provider.records)
        rig.provider.script = lambda request: Response(400, [json.dumps({"error": {"message": words}}).encode()])
        with pytest.raises(Refused, match=words):
            client.send(User("Go on."))
        assert len(rig.provider.records) - sent == tries
        rig.provider.script = lambda request: "Yes."
        client.retry()
        assert not rig.causes() and rig.last.usage.cache_read > before * 0.9


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("cap", [1, 6])
def test_a_cap_on_images_costs_only_old_images(tmp_path, dialect, cap):
    with Rig(tmp_path, 200_000, max_images=cap) as rig:
        rig.play(rig.client(dialect), work(9, 50, images=1))
        assert b"QUJD00080000" in rig.last.body and "output 0 " in rig.last.text
        assert rig.status().window == 200_000


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("earlier", [0, 5])
def test_a_result_with_more_images_than_the_cap_does_not_stop_the_loop(tmp_path, dialect, earlier):
    with Rig(tmp_path, 200_000, max_images=8) as rig:
        pictures = tuple(Image(f"REVG{each:04}") for each in range(12))
        last = [Reply(calls=(Call("shoot", {}, "many"),)), Result("many", "Twelve pages.", images=pictures)]
        rig.play(rig.client(dialect), [*list(work(earlier, 50, images=1))[:-1], *last, Reply("One at a time, then.")])
        assert "Twelve pages." in rig.last.text and "image that the provider refused left out" in rig.last.text


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_user_hears_that_their_own_images_are_too_many(tmp_path, dialect):
    with Rig(tmp_path, 200_000, max_images=1) as rig:
        client = rig.play(rig.client(dialect), work(2, 50))
        with pytest.raises(Refused, match="image"):
            client.send(User("Compare these.", (Image("QUJD"), Image("REVG"))))


@pytest.mark.parametrize("words", ["The PDF is password protected.", "Number of documents exceeds the limit of 1."])
def test_a_refused_pdf_is_left_out_and_teaches_no_window(tmp_path, words):
    source = {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0xLjQK"}
    message = {"role": "user", "content": [{"type": "document", "source": source}]}
    refusal = Response(400, [json.dumps({"error": {"message": words}}).encode()])
    with Rig(tmp_path, 200_000) as rig:
        client = rig.play(rig.client(), work(12))
        rig.provider.script = lambda request: refusal if "JVBERi0xLjQK" in json.dumps(request.json) else "Yes."
        client.send(Native("", dialect="anthropic", items=(message,)), Reply("Hm."), User("Go on without it."))
        assert "output 0 " in rig.last.text and rig.status().window == 200_000


def test_an_unknown_model_gets_its_reasoning_back_once_and_for_all(tmp_path):
    with Rig(tmp_path, demands_reasoning=True) as rig:
        rig.play(rig.client(hint="one"), work(30))
        rig.restart()
        rig.now += 10 * 86_400
        rig.play(rig.client(hint="two"), work(30))
        assert len(rig.causes()) > 1 and len(refusals(rig)) == 1


def test_a_window_is_learned_from_a_server_that_cuts_in_silence(tmp_path):
    with Rig(tmp_path, 12_000, ASSUMED, cuts_silently=True) as rig:
        rig.play(rig.client("chat"), work(40))
        assert not any(record.cut_tokens for record in rig.provider.records[20:])
        assert "Port the parser." in rig.last.text and 10_000 < rig.status().window <= 12_000
        assert "cut the prompt" in list_problems(rig.database, since=0)[0].text


def test_a_large_paste_is_not_cut_on_an_assumed_window(tmp_path):
    paste = "".join(f"Clause {number} of the lease holds.\n" for number in range(45_000))
    with Rig(tmp_path, 1_000_000, ASSUMED) as rig:
        client = rig.play(rig.client(), [User(paste), Reply("Read.")])
        assert paste in rig.last.text
        rig.play(client, [User("And the last one?"), Reply("It holds.")])
        assert rig.status().window > rig.provider.records[0].usage.tokens > 200_000
        assert "pressure" not in rig.causes() and not refusals(rig)


def limits_of(rig, dialect, caller=Caller(), **fields):  # noqa: B008
    body = {"model": "other", DIALECTS[dialect].key: [{"role": "user", "content": "Hi"}], **fields}
    incoming = Incoming(DIALECTS[dialect], json.dumps(body).encode(), rig.checkout, "simulator", caller)
    return rig.engine.prepare(incoming, rig.now).managed.limits


def test_the_request_comes_before_the_catalog(tmp_path):
    with Rig(tmp_path) as rig:
        rig.engine.config = Config()
        assert limits_of(rig, "anthropic", Caller(asks_for_long_window=True)).window == 1_000_000
        assert limits_of(rig, "responses", prompt_cache_retention="24h").facts.cache_ttl == 86_400
        assert limits_of(rig, "chat", prompt_cache_options={"ttl": "30m"}).facts.cache_ttl == 1_800
        facts = limits_of(rig, "anthropic", model="claude-haiku-5-5").facts
        assert (facts.surcharge(99_000), facts.surcharge(101_000)) == (1, 5)


@pytest.mark.parametrize(
    ("dialect", "path"),
    [
        ("anthropic", "/v1/messages/count_tokens?beta=true"),
        ("responses", "/v1/responses/input_tokens"),
        ("responses", "/v1/responses/compact"),
    ],
)
def test_counting_and_compacting_get_the_view(tmp_path, dialect, path):
    with Rig(tmp_path) as rig:
        client = rig.play(rig.client(dialect), work(30))
        stored, folded = len(rig.exported()), rig.last.body
        incoming = Incoming(DIALECTS[dialect], client.body(), rig.checkout, "simulator", path=path)
        exchange = Exchange.prepare(rig.engine, incoming, lambda: rig.now)
        assert len(exchange.body) < len(folded) + 2_000 < len(client.body()) / 2
        assert (len(rig.sessions()), len(rig.exported())) == (1, stored)
