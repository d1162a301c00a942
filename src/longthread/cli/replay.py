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
    default="anthropic",
    show_default=True,
    help="The API to simulate.",
)
@click.option(
    "--preset",
    type=click.Choice(["thrifty", "balanced", "generous"]),
    default="balanced",
    show_default=True,
    help="How much a folded view keeps.",
)
@click.option("--historian", "with_historian", is_flag=True, help="Count the historian too, on a simulated model.")
@click.option("--historian-model", metavar="ID", help="Likewise, priced as this model and not your background model.")
def replay(
    transcript: Path,
    page: Path | None,
    as_json: bool,
    window: int | None,
    dialect: str,
    preset: "PresetName",
    with_historian: bool,
    historian_model: str | None,
) -> None:
    """See what a past session would have cost through longthread.

    TRANSCRIPT is a session of any agent that `import` reads; `longthread import --dry-run` lists this project's.
    It is replayed offline against a simulated provider.
    """
    from longthread.agents.readers import read, sources_at
    from longthread.config.config import ModelSettings
    from longthread.config.folding import FoldingSettings
    from longthread.config.home import Home
    from longthread.evaluation.replay.compare import compare
    from longthread.evaluation.replay.historian import simulated_historian
    from longthread.evaluation.replay.page import render_page
    from longthread.evaluation.replay.terminal import progress_bar, show

    source = sources_at(transcript)[-1]
    recorded = read(source)
    if page and page.exists() and page.samefile(source.path):
        raise UserError("--html names the transcript itself. Give the page another name.")
    warn_of_damage(recorded)

    simulation = simulated_historian(Home.find(), historian_model) if with_historian or historian_model else None
    with simulation or nullcontext() as historian, progress_bar("Replaying") as on_progress:
        settings, folding = ModelSettings(window=window), FoldingSettings(preset)
        comparison = compare(recorded, dialect, settings, on_progress, folding=folding, historian=historian)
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
