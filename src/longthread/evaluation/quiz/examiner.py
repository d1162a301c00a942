"""The background model, as an evaluation uses it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.resources import files
from typing import TypeVar

import msgspec

from longthread.background.llm import Run, open_run
from longthread.config.background import Role
from longthread.config.home import Home
from longthread.core.text import one_line
from longthread.store.database import Database
from longthread.store.runs import Spend, list_runs

ROLE: Role = "historian"
TASK = "eval"

_Line = TypeVar("_Line")


@dataclass
class Examiner:
    """Each call is a run of its own, since a run's budget is sized for less than a whole evaluation."""

    home: Home
    database: Database
    announce: Callable[[str], None]
    run_ids: list[int] = field(default_factory=list)

    @contextmanager
    def open(self, job: str) -> Iterator[Run]:
        with open_run(self.home, self.database, ROLE, TASK, announce=self.announce) as run:
            self.run_ids.append(run.id)
            run.result = job
            yield run

    def ask(self, job: str, prompt: str, check: Callable[[str], Sequence[str]] = lambda text: ()) -> str:
        """`job` names the file of instructions."""
        instructions = files(__package__).joinpath(f"{job}.txt").read_text(encoding="utf-8")
        with self.open(job) as run:
            return run.ask(instructions, prompt, check=check)

    def spent(self) -> Spend:
        own = [run for run in list_runs(self.database) if run.id in self.run_ids]
        return Spend(*(sum(getattr(run, name) for run in own) for name in Spend._fields))


def read_lines(text: str, kind: type[_Line], faults: list[str]) -> Iterator[_Line]:
    """The JSON objects in an answer. Fences and chatter are passed over, and a broken object is added to `faults`."""
    for line in map(str.strip, text.split("\n")):
        if line.startswith("{"):
            try:
                yield msgspec.json.decode(line.removesuffix(","), type=kind, strict=False)
            except (msgspec.DecodeError, UnicodeError) as fault:
                faults.append(f"{one_line(line, 60)} is not in the form asked for: {fault}.")
