"""Throughput of one and two shared daemons on a real PostgreSQL. The method is in docs/measurements.md."""

import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from filelock import FileLock
from support.postgres import Postgres, Team

from benchmarks.speed.agent import Agent
from benchmarks.speed.figures import ms
from benchmarks.speed.installation import LONGTHREAD
from benchmarks.speed.processes import children_cpu_seconds, cpu_seconds, free_port, serving
from benchmarks.speed.provider import Provider
from longthread.config.home import Home

_MEMBERS, _MESSAGES, _SECONDS = 8, 2_000, 10
_SETUPS = [("One daemon", 1, False), ("Two, each member on one", 2, False), ("Two, in turn", 2, True)]


@contextmanager
def _daemon(team: Team, provider: Provider, folder: Path) -> Iterator[tuple[str, int]]:
    home, port = Home.at(folder), free_port()
    home.config_file.write_text(
        f'port = {port}\nstore.url = "{team.admin_url}"\nproviders.bench.url = "{provider.url}"'
    )
    environment = {"LONGTHREAD_HOME": str(folder)}
    with (
        FileLock(folder / "worker.lock"),  # so that no indexing is counted
        serving([*LONGTHREAD, "serve"], environment, folder / "log", port, "/healthz") as pid,
    ):
        yield f"http://127.0.0.1:{port}", pid
    if "ERROR" in (log := (folder / "log").read_text()):
        raise RuntimeError(f"The daemon had a problem:\n{log}")


def _row(postgres: Postgres, provider: Provider, name: str, daemons: int, in_turn: bool) -> str:
    with TemporaryDirectory() as folder, Team(postgres, Path(folder), None) as team, ExitStack() as stack:
        started = [stack.enter_context(_daemon(team, provider, Path(folder, str(each)))) for each in range(daemons)]
        tokens = [team.member(f"member-{number}").team_token() for number in range(_MEMBERS)]
        agents = [Agent(provider, f"member-{number}", _MESSAGES) for number in range(_MEMBERS)]
        for agent, token in zip(agents, tokens, strict=True):
            for origin, _ in started * 2:
                agent.step(f"{origin}/{token}/bench/any")

        def used() -> tuple[float, float, int]:
            ((size,),) = postgres.sql(f"SELECT pg_database_size('{team.name}')")
            return sum(cpu_seconds(pid) for _, pid in started), children_cpu_seconds(postgres.pid), size

        def work(member: int) -> list[float]:
            trips, turns = [], count(member, in_turn)
            while time.monotonic() < deadline:
                origin, _ = started[next(turns) % daemons]
                trips.append(agents[member].step(f"{origin}/{tokens[member]}/bench/any").round_trip)
            return trips

        before, deadline = used(), time.monotonic() + _SECONDS
        with ThreadPoolExecutor(_MEMBERS) as pool:
            trips = [trip for trips in pool.map(work, range(_MEMBERS)) for trip in trips]
        ours, database, stored = ((now - then) / len(trips) for then, now in zip(before, used(), strict=True))
    cells = name, f"{len(trips) / _SECONDS:.0f}", ms(median(trips)), ms(ours), ms(database), f"{stored / 1000:.1f} kB"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    programs = Path(os.environ.get("POSTGRES_BIN") or ".postgres/bin").absolute()
    if not programs.is_dir():
        sys.exit(f"There is no PostgreSQL in {programs}. Run `make test-postgres` once, or set POSTGRES_BIN.")
    with Postgres(programs) as postgres, Provider() as provider:
        postgres.sql("ALTER SYSTEM SET fsync = on")  # the tests run without
        postgres.restart("fast")
        print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start.\n")
        print("| Daemons | Requests a second | Median round trip | Daemon CPU a request | PostgreSQL CPU | Stored |")
        print("|---|---|---|---|---|---|")
        for setup in _SETUPS:
            print(_row(postgres, provider, *setup), flush=True)


main()
