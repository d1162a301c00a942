"""`longthread eval`"""

from pathlib import Path

import click

from longthread.cli.output import harmless, json_option, print_json, print_table
from longthread.cli.replay import warn_of_damage


@click.command()
@click.argument("transcript", type=click.Path(path_type=Path))
@click.option(
    "--facts", type=click.IntRange(1, 100), default=40, show_default=True, metavar="N", help="How many to draw."
)
@click.option(
    "--window",
    type=click.IntRange(8_000, 100_000_000),
    metavar="N",
    help="Tokens; by default as many as both models take.",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask before spending.")
@json_option
def eval(transcript: Path, facts: int, window: int | None, yes: bool, as_json: bool) -> None:
    """Measure how many of a past session's facts survive longthread and the agent's own compaction.

    TRANSCRIPT is as for `longthread replay`. This uses your background model, and shows the likely cost first.
    """
    from longthread.agents.readers import read, sources_at
    from longthread.cli.workspace import open_workspace
    from longthread.evaluation.quiz.evaluate import evaluate
    from longthread.evaluation.quiz.examiner import Examiner
    from longthread.evaluation.quiz.plan import make_plan
    from longthread.evaluation.replay.terminal import progress_bar

    recorded = read(sources_at(transcript)[-1])
    warn_of_damage(recorded)
    with open_workspace() as workspace:
        with progress_bar("Estimating") as on_progress:
            plan = make_plan(workspace.home, workspace.database, recorded, facts, window, on_progress)
        _say(plan.describe())
        if not yes:
            click.confirm("Go on?", abort=True, err=True)
        with progress_bar("Evaluating") as on_progress:
            scores = evaluate(Examiner(workspace.home, workspace.database, _say), plan, on_progress)
    if as_json:
        print_json(scores.as_json())
    else:
        print_table(scores.rows())
        click.echo(harmless("\n".join(["", *scores.notes()])))


def _say(text: str) -> None:
    click.echo(harmless(text), err=True)
