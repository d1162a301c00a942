"""Search latency over one large project. Run `make bench-search`; See docs/measurements.md."""

import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np

from longthread.config.config import SearchSettings
from longthread.config.home import TEAM_TOKEN, Home
from longthread.core.journal.tree import Node
from longthread.knowledge.search import model, searcher, upkeep, vectors
from longthread.knowledge.search.connect import vectors_of, with_index
from longthread.knowledge.search.filters import Filters
from longthread.knowledge.search.hints import strong_matches
from longthread.knowledge.search.sqlite.files import index_path
from longthread.store import journal
from longthread.store.connect import open_database
from longthread.store.database import Database
from longthread.store.projects import Checkout, register_checkout
from longthread.store.sessions import Session, create_session, list_sessions

SESSIONS = 20
QUERIES = 60  # of each sort
TARGET_MS = 100


class Material:
    """Python's standard library gives code and prose with a real vocabulary."""

    def __init__(self) -> None:
        self.random = random.Random(1)
        root = Path(sysconfig.get_path("stdlib"))
        paths = sorted(path for path in [*root.glob("*.py"), *root.glob("*/*.py")] if "test" not in path.parts)
        texts = {f"src/{path.relative_to(root)}": path.read_text(errors="replace") for path in paths}
        self.files = [(path, text) for path, text in texts.items() if len(text) > 5_000]
        source = "\n".join(text for _, text in self.files)
        self.sentences = [" ".join(each.split()) for each in re.findall(r"[A-Z][a-z]+(?:,?\s+[a-z]+){6,30}\.", source)]
        self.names = re.findall(r"def ([a-z]+_\w+)", source)
        self.errors = re.findall(r'Error\("([^"\n]{20,80})"', source)

    def prose(self) -> str:
        return f"{' '.join(self.random.sample(self.sentences, 2))} See {self.random.choice(self.names)}."

    def messages(self) -> Iterator[dict[str, object]]:
        """A request, a call, its result and an answer, over and over. Hardly any text repeats."""
        for number in itertools.count():
            path, text = self.random.choice(self.files)
            start = self.random.randrange(len(text) - 2_000)
            function = {"name": "read", "arguments": json.dumps({"path": path, "offset": start})}
            yield {"role": "user", "content": self.prose()}
            yield {"role": "assistant", "tool_calls": [{"id": f"c{number}", "type": "function", "function": function}]}
            output = text[start : start + self.random.randrange(200, 2_000)]
            yield {"role": "tool", "tool_call_id": f"c{number}", "content": output}
            yield {"role": "assistant", "content": self.prose()}

    def queries(self) -> dict[str, list[tuple[str, Filters]]]:
        pick, everything = random.Random(2), Filters()
        common = ["self", "return", "file", "name", "value", "object", "read", "path", "error", "string"]
        paths = [path for path, _ in self.files]
        return {
            "sentence": [(each, everything) for each in pick.sample(self.sentences, QUERIES)],
            "identifier": [(each, everything) for each in pick.sample(self.names, QUERIES)],
            "error text": [(each, everything) for each in pick.sample(self.errors, QUERIES)],
            "common words": [(" ".join(pick.sample(common, 3)), everything) for _ in range(QUERIES)],
            "with --file": [(each, Filters(file=pick.choice(paths))) for each in pick.sample(self.sentences, QUERIES)],
        }


def fill(database: Database, checkout: Checkout, material: Material, count: int) -> None:
    messages, now = material.messages(), time.time()
    for number in range(SESSIONS):
        session = Session(f"{number:010x}", checkout.project_id, checkout.path, "", number, "", "", None, now, now)
        create_session(database, session)
        rows = [
            journal.NewMessage(Node(ref, ref - 1, ref, ref, False, False), "chat", now, json.dumps(message).encode())
            for ref, message in enumerate(itertools.islice(messages, count // SESSIONS), 1)
        ]
        journal.append(database, session.id, rows, len(rows))


def build(home: Home, database: Database, checkout: Checkout, material: Material, embedder: model.Model) -> None:
    """Embedding it all would take long, so each vector is a blend of two of a few real ones."""
    settings, started = SearchSettings(), time.perf_counter()
    in_index = partial(with_index, home, database, checkout.project_id)
    in_index(lambda index: list(upkeep.text_steps(index, database, checkout.project_id, settings)))
    click.echo(f"full-text index: {time.perf_counter() - started:.0f} s")
    started = time.process_time()
    real = [embedder.embed(material.prose()) for _ in range(300)]
    click.echo(f"embedding: {len(real) / (time.process_time() - started):.0f} passages a CPU second")

    def blend(_text: str) -> object:
        vector = material.random.choice(real) + material.random.random() * material.random.choice(real)
        return vector / np.linalg.norm(vector)

    blended = SimpleNamespace(name=embedder.name, dimensions=embedder.dimensions, embed=blend)
    embedded = in_index(lambda index: sum(vectors.embed_waiting(vectors_of(index, embedder.name), blended)))
    click.echo(f"{embedded:,} new vectors")
    if not database.is_team:
        click.echo(f"the index takes {index_path(home, checkout.project_id).stat().st_size >> 20} MiB")


def timed(call: Callable[..., object], *arguments: object) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    call(*arguments)
    return (time.perf_counter() - wall) * 1_000, (time.process_time() - cpu) * 1_000


def report(name: str, timings: Sequence[tuple[float, float]]) -> float:
    wall, cpu = (statistics.quantiles(column, n=20) for column in zip(*timings, strict=True))
    click.echo(f"{name:14} p50 {wall[9]:6.1f}  p95 {wall[18]:6.1f} ms    CPU p50 {cpu[9]:6.1f}  p95 {cpu[18]:6.1f} ms")
    return wall[18]


def measure(home: Home, database: Database, checkout: Checkout, material: Material) -> float:
    def search(query: str, filters: Filters) -> None:
        found = searcher.search(home, database, checkout, query, filters)
        if found.notices or not (found.hits or filters.file):
            raise click.ClickException(f"{query!r} was not searched in full: {found.notices}")

    click.echo("first search: {:.0f} ms, {:.0f} ms of CPU".format(*timed(search, "warm up", Filters())))
    timings = {sort: [timed(search, *each) for each in queries] for sort, queries in material.queries().items()}
    for sort, each in timings.items():
        report(sort, each)
    p95 = report("all searches", [*itertools.chain(*timings.values())])
    session = list_sessions(database, checkout.project_id)[0].id
    hint = home, database, checkout.project_id, session
    report("hints", [timed(strong_matches, *hint, material.prose(), range(1 << 30)) for _ in range(QUERIES)])
    return p95


@click.command()
@click.option("--messages", default=140_000, show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="Build in this folder, or use what was built there.")
@click.option("--url", help="Of a scratch team's store, with the token in LONGTHREAD_TEAM_TOKEN. What is built stays.")
def main(messages: int, keep: Path | None, url: str | None) -> None:
    name, material = SearchSettings().model, Material()
    if not model.is_on_disk(name):
        model.download(name, click.echo)
    with tempfile.TemporaryDirectory() as scratch:
        home = Home.at((keep or Path(scratch)).absolute())
        (project := home.data / "project").mkdir(exist_ok=True)
        subprocess.run(["git", "init", "-q"], cwd=project, check=True)
        with open_database(url or home.database, token=os.environ.get(TEAM_TOKEN, "")) as database:
            checkout = register_checkout(database, project)
            if not list_sessions(database, checkout.project_id):
                fill(database, checkout, material, messages)
            build(home, database, checkout, material, model.load_model(name))
            p95 = measure(home, database, checkout, material)
    sys.exit(f"p95 is over {TARGET_MS} ms" if p95 > TARGET_MS and not url else 0)


if __name__ == "__main__":
    main()
