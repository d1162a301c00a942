"""`longthread replay`"""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from longthread.cli.output import harmless, json_option, print_json
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.agents.readers import Transcript
    from longthread.config.folding import PresetName
    from longthread.evaluation.replay.comparison import Comparison
    from longthread.evaluation.replay.terminal import OnProgress

_MOST_WARNINGS = 10


@click.command()
@click.argument("transcript", type=click.Path(path_type=Path))
@click.option("--html", "page", type=click.Path(dir_okay=False, path_type=Path), help="Also write a page with charts.")
@json_option
@click.option(
    "--window", type=click.IntRange(8_000, 100_000_000), metavar="N", help="Tokens; by default the model's own."
)
@click.option(
    "--dialect",
    type=click.Choice(["anthropic", "chat", "responses", "gemini"]),
    help="The API to simulate; by default the one that the agent used.",
)
@click.option(
    "--preset",
    type=click.Choice(["thrifty", "balanced", "generous"]),
    help="How much a folded view keeps; by default as in your config.",
)
@click.option("--historian", "with_historian", is_flag=True, help="Count the historian too, on a simulated model.")
@click.option("--historian-model", metavar="ID", help="Likewise, priced as this model and not your background model.")
def replay(
    transcript: Path,
    page: Path | None,
    as_json: bool,
    window: int | None,
    dialect: str | None,
    preset: "PresetName | None",
    with_historian: bool,
    historian_model: str | None,
) -> None:
    """See what past sessions would have cost through longthread.

    TRANSCRIPT is a session of any agent that `import` reads, or a folder of them; `longthread import --dry-run` lists
    this project's. It is replayed offline against a simulated provider, with your `[folding]` settings.
    """
    from msgspec.structs import replace

    from longthread.agents.readers import read, sources_at
    from longthread.config.config import load_config
    from longthread.config.folders import CONFIG_FILE, user_folders
    from longthread.config.home import Home
    from longthread.evaluation.replay.compare import compare
    from longthread.evaluation.replay.folder import replay_folder
    from longthread.evaluation.replay.historian import simulated_historian
    from longthread.evaluation.replay.page import render_page
    from longthread.evaluation.replay.terminal import progress_bar, show, show_totals

    yours = load_config(user_folders()[0] / CONFIG_FILE).folding
    folding = replace(yours, mode="on", preset=preset or yours.preset)

    def play(recorded: "Transcript", on_progress: "OnProgress" = lambda done, total: None) -> "Comparison":
        simulation = simulated_historian(Home.find(), historian_model) if with_historian or historian_model else None
        with simulation or nullcontext() as historian:
            return compare(recorded, on_progress, dialect=dialect, window=window, folding=folding, historian=historian)

    if transcript.is_dir():
        if page:
            raise UserError("--html charts one session. Name a transcript in place of the folder.")
        with progress_bar("Sessions") as on_progress:
            survey = replay_folder(transcript, play, on_progress)
        for warning in survey.warnings:
            click.echo(harmless(warning), err=True)
        if as_json:
            print_json(survey.as_json())
        else:
            show_totals(survey.agents)
        return

    source = sources_at(transcript)[-1]
    recorded = read(source)
    if page and page.exists() and page.samefile(source.path):
        raise UserError("--html names the transcript itself. Give the page another name.")
    warn_of_damage(recorded)
    with progress_bar("Replaying") as on_progress:
        comparison = play(recorded, on_progress)
    if as_json:
        print_json(comparison.as_json() | {"skipped_lines": [problem.line for problem in recorded.problems]})
    else:
        show(comparison)
    if page:
        _write(page, render_page(comparison, harmless(transcript.name)))


def warn_of_damage(recorded: "Transcript") -> None:
    for line, reason in recorded.problems[:_MOST_WARNINGS]:
        click.echo(harmless(f"Skipped line {line}: {reason}."), err=True)
    if len(recorded.problems) > _MOST_WARNINGS:
        click.echo(f"Skipped {len(recorded.problems):,} damaged lines in all.", err=True)


def _write(page: Path, html: str) -> None:
    try:
        page.write_text(html, encoding="utf-8")
    except OSError as fault:
        raise UserError(f"Cannot write {page}: {fault.strerror}. Give --html a path in a writable folder.") from None
    click.echo(harmless(f"Wrote {page}"), err=True)
