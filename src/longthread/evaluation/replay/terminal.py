"""A comparison, and the wait for one, in the terminal."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Column, Table

from longthread.evaluation.replay.comparison import METHOD, Comparison
from longthread.evaluation.replay.totals import COLUMNS, Totals

OnProgress = Callable[[int, int], None]  # requests done, and in all


@contextmanager
def progress_bar(label: str) -> Iterator[OnProgress]:
    console = Console(stderr=True)
    columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def show(comparison: Comparison) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(_table(["", *comparison.runs], comparison.rows()))
    console.print(comparison.headline(), style="bold", end="\n\n")
    for note in comparison.notes():
        console.print(note, style="dim")


def show_totals(agents: Mapping[str, Totals]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for agent, totals in agents.items():
        console.print(totals.title(agent), style="bold")
        header, *rows = zip(COLUMNS, *totals.rows(), strict=True)
        console.print(_table(header, rows))
    for note in METHOD:
        console.print(note, style="dim")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(header[0], *(Column(title, justify="right") for title in header[1:]), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    return table
