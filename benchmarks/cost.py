"""What folding costs over a folder of real transcripts, for each agent, as Markdown. See docs/measurements.md."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time

from longthread.agents.readers import Event, Transcript
from longthread.config.folding import FoldingSettings
from longthread.errors import UserError
from longthread.evaluation.replay.compare import compare
from longthread.evaluation.replay.comparison import Comparison
from longthread.evaluation.replay.folder import replay_folder
from longthread.evaluation.replay.totals import COLUMNS
from longthread.evaluation.simulator import Reply, User

CASES: dict[str, Callable[[Transcript], Comparison]] = {
    "default": compare,
    "thrifty": partial(compare, folding=FoldingSettings(preset="thrifty")),
    "generous": partial(compare, folding=FoldingSettings(preset="generous")),
    "min-100k": partial(compare, folding=FoldingSettings(min_tokens=100_000)),
    "window-128k": partial(compare, window=128_000),
    "window-1m": partial(compare, window=1_000_000),
}


def measure(folder: Path, case: str) -> None:
    survey = replay_folder(folder, CASES[case])
    print(f"\n## {case}", *survey.warnings, sep="\n")
    for agent, totals in survey.agents.items():
        print(f"\n{totals.title(agent)}\n")
        for row in (COLUMNS, ["---"] * len(COLUMNS), *totals.rows()):
            print("|", " | ".join(row), "|", flush=True)


def time_replay() -> None:
    """Linear time would make ten times the messages take ten times as long."""
    seconds = {}
    for messages in (40, 400, 4_000):  # the first only warms up
        turns = ((Reply if number % 2 else User)(f"This is short message {number}.") for number in range(messages))
        start = process_time()
        compare(Transcript(events=[Event(number, turn) for number, turn in enumerate(turns)]))
        seconds[messages] = process_time() - start
    short, long = seconds[400], seconds[4_000]
    print(f"CPU time for 400 short messages is {short:.1f} s, and for 4,000 {long:.1f} s: {long / short:.0f} times.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="of transcripts; without one, time replay itself")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["default"])
    options = parser.parse_args()
    if not options.folder:
        time_replay()
        return
    try:
        for case in options.cases:
            measure(options.folder, case)
    except UserError as fault:
        parser.error(str(fault))


if __name__ == "__main__":
    main()
