"""What a session adds to the store, beside the text in it. The search index is a file of its own."""

from collections.abc import Iterator

from benchmarks.speed.agent import Agent
from benchmarks.speed.conversation import chat
from benchmarks.speed.figures import Figure, mib
from benchmarks.speed.installation import Installation, installed
from benchmarks.speed.provider import Provider


def measure(provider: Provider) -> Iterator[Figure]:
    for name, agent, requests, has_target in [
        ("17,000 messages that came at once", Agent(provider, "at-once", 17_000), 1, True),
        ("2,000 messages that came in 1,000 requests", Agent(provider, "stepwise", 0), 1_000, True),
        ("2,000 messages of two sentences, in 1,000 requests", Agent(provider, "short", 0, chat), 1_000, False),
    ]:
        with installed(provider) as longthread:
            empty = _size(longthread)
            with longthread.daemon():
                for _ in range(requests):
                    agent.step(longthread.url)
            grown = _size(longthread) - empty
        text = agent.text_size
        yield Figure(f"Store for {name}", grown, mib, f"their text: {mib(text)}", text if has_target else None)


def _size(longthread: Installation) -> int:
    """With its write-ahead log, if one is left."""
    store = longthread.home.database
    return sum(path.stat().st_size for path in store.parent.glob(f"{store.name}*"))
