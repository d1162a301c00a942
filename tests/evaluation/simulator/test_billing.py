import pytest

from longthread.evaluation.simulator import DIALECTS, Client, Model, Provider, User

PAGE = "x" * 8_192  # 2,048 tokens


class Session:
    def __init__(self, dialect):
        self.now = 0
        self.provider = Provider(lambda request: "Fine", Model(input_price=1e6), clock=lambda: self.now)
        self.client = Client(dialect, self.provider.transport(dialect), system="", tools=())

    def send(self, *texts):
        self.client.send(*map(User, texts))
        return self.provider.records[-1].usage


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_write_then_a_read(dialect):
    session = Session(dialect)
    assert session.send(PAGE).input_cost == pytest.approx(2_048 * 1.25)
    usage = session.send("More")
    assert (usage.cache_read, usage.cache_write) == (2_048, 2)
    assert usage.input_cost == pytest.approx(2_048 * 0.1 + 2 * 1.25)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_use_keeps_the_cache_alive_and_idleness_ends_it(dialect):
    session = Session(dialect)
    reads = []
    for session.now in (0, 299, 598, 899):
        reads.append(session.send(PAGE).cache_read > 0)
    assert reads == [False, True, True, False]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_edit_at_the_start_misses(dialect):
    session = Session(dialect)
    session.send("First", PAGE)
    session.client.turns[0] = User("Other")
    assert session.send("More").cache_read == 0


@pytest.mark.parametrize("dialect", DIALECTS)
def test_short_prompts_are_not_cached(dialect):
    usage = Session(dialect).send("x" * 400)
    assert (usage.cache_write, usage.input_cost) == (0, pytest.approx(100))


@pytest.mark.parametrize(("blocks", "read"), [(19, 2_048), (20, 0)])
def test_a_mark_looks_back_twenty_positions(blocks, read):
    session = Session("anthropic")
    session.send(PAGE)
    assert session.send(*["More"] * blocks).cache_read == read


def test_reasoning_settings_invalidate_the_messages():
    session = Session("anthropic")
    session.send(PAGE)
    session.client.extra = {"thinking": {"type": "adaptive"}}
    assert session.send("More").cache_read == 0
