"""A few hundred steps in a fresh installation. All its choices come from one seed."""

import random
import shutil
import tempfile
import traceback
from collections import Counter
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from slow.soak.agent import Agent
from slow.soak.process import nursery
from slow.soak.stage import MOST_IMAGES, Stage

from longthread.evaluation.simulator import DIALECTS

_AGENTS_AT_ONCE = 2
_QUIRKS = {"overflow_words": "The size of this input is out of range."}, {"max_images": MOST_IMAGES}, {}, {}


class Outcome(NamedTuple):
    seed: int
    tally: Counter
    breach: str | None = None


def run_episode(forks, seed, steps, **options):
    """After a breach the installation is left where it is, to be looked at."""
    folder, dice = Path(tempfile.mkdtemp(prefix="longthread-soak-")), random.Random(seed)
    with Stage(folder, forks, dice, **options) as stage:
        try:
            _play(stage, seed, steps)
        except Exception:
            (folder / "last view.txt").write_text(stage.last.text if stage.last else "")
            where = f"Seed {seed}, step {stage.tally['steps']}. The installation is kept in {folder}."
            return Outcome(seed, stage.tally, "\n".join([where, *stage.diary, traceback.format_exc(limit=-3)]))
    shutil.rmtree(folder)
    return Outcome(seed, stage.tally)


def run_alone(seed, steps):
    """In a process of a pool."""
    return run_episode(_own_nursery(), seed, steps, **_QUIRKS[seed % len(_QUIRKS)])


@cache
def _own_nursery():
    return nursery()  # it ends with its input, so with this process


def _play(stage, seed, steps):
    newcomers = (Agent(stage, stage.dice.choice(list(DIALECTS)), seed * 1_000 + number) for number in count())
    stage.process.start()
    agents = []
    while stage.tally["steps"] < steps:
        agents = [agent for agent in agents if agent.moves < agent.MOVES]
        agents += [next(newcomers) for _ in range(_AGENTS_AT_ONCE - len(agents))]
        stage.dice.choice(agents).move()
    stage.finish()
