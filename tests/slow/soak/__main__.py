"""The command behind `make soak`."""

import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import click
from slow.soak.episode import run_alone
from slow.soak.report import never_happened, report

_EPISODE = 500  # steps
_STEPS_PER_KILL = 500


@click.command()
@click.option("--seed", default=1, show_default=True, help="Of the first episode. The next ones count up from it.")
@click.option("--steps", default=100_000, show_default=True, type=click.IntRange(1), help="At least this many.")
@click.option("--processes", default=(os.cpu_count() or 1) + 1, type=click.IntRange(1), help="Default: cores + 1.")
@click.option("--examples", default=1_000, show_default=True, type=click.IntRange(0), help="For each fuzz test.")
def main(seed, steps, processes, examples):
    """Let random agents meet random faults, then fuzz the parsers."""
    began, tally, breaches = time.monotonic(), Counter(), 0
    lengths = [min(_EPISODE, steps - done) for done in range(0, steps, _EPISODE)]
    with ProcessPoolExecutor(processes) as pool:
        running = [pool.submit(run_alone, seed + number, length) for number, length in enumerate(lengths)]
        for done, episode in enumerate(as_completed(running), 1):
            outcome = episode.result()
            tally += outcome.tally
            if outcome.breach:
                breaches += 1
                again = f"--seed {outcome.seed} --steps {_EPISODE} --examples 0"
                click.echo(f'\nBREACH. {outcome.breach}To repeat it: make soak SOAK="{again}"\n')
            if done % 10 == 0:
                click.echo(f"{tally['steps']:,} steps after {time.monotonic() - began:.0f} s", err=True)
    click.echo(report(tally))
    click.echo(f"{breaches} breaches in {len(lengths)} episodes, {time.monotonic() - began:.0f} s.")
    missing = never_happened(tally) + ["enough kills"] * (tally["kills"] < steps // _STEPS_PER_KILL)
    if missing := missing * (len(lengths) > 1):  # one episode is a repeat, and cannot hold everything
        click.echo(f"The run proves too little. It lacked: {', '.join(missing)}. Give it more steps.")
    sys.exit(bool(_fuzz(seed, examples, processes) or breaches or missing))


def _fuzz(seed, examples, processes):
    tests = Path(__file__).parents[1] / "fuzz"
    command = [sys.executable, "-m", "pytest", "-q", f"-n{processes}", f"--hypothesis-seed={seed}", tests]
    return examples and subprocess.call(command, env=os.environ | {"FUZZ_EXAMPLES": str(examples)})


if __name__ == "__main__":
    main()
